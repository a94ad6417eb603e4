#include "edit/follow.h"

#include <algorithm>
#include <unordered_set>

#include "base/settings.h"

namespace intarsia {

bool KeepsUnique(const TableState& table, const Fields& key) {
  const auto is_matched_on = [&](const Field& field) { return HasField(key, field.id); };
  return table.key() && std::ranges::all_of(table.key()->fields, is_matched_on);
}

void FreeMemory(const JoinResult& join, int64_t other_bytes) {
  if (join.value_bytes + other_bytes > MemoryLimit() / 8) join.matches->MoveToScratch();
}

void FollowRows(Located& cells, const TableStatePtr& now, const RowSearch& search) {
  FileVersions live = PlanFiles(*now, now->current_snapshot(), cells.bounds);
  const bool has_new_files = !VersionsNotIn(live, cells.searched).empty();
  const bool starts_over = has_new_files && search.may_be_repeated;

  std::unordered_set<std::string> identities;
  for (const FileVersion& version : live) identities.insert(version.Identity());
  std::vector<FileCells> kept;
  std::vector<FileCells> moved;
  for (const FileCells& file : cells.files)
    (!starts_over && identities.contains(file.version.Identity()) ? kept : moved).push_back(file);
  if (moved.empty() && !has_new_files) return;

  if (const JoinSource rows = search.rows(moved)) {
    const auto candidates = [&](const Predicate& bounds) {
      return VersionsNotIn(PlanFiles(*now, now->current_snapshot(), bounds),
                           starts_over ? FileVersions() : cells.searched);
    };
    DeleteLoader deletes(now);
    FreeMemory(cells.join);
    Located found = LocateRows(KeyCodec(search.key), rows, candidates, deletes, search.options);
    search.check(found);
    // Each join's values stay for as long as one of its files does.
    FreeMemory(found.join, cells.rejoined_bytes);
    cells.rejoined_bytes += found.join.value_bytes;
    std::ranges::move(found.files, std::back_inserter(kept));
  }
  cells.files = std::move(kept);
  cells.searched = std::move(live);
}

}  // namespace intarsia
