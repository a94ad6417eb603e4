#include "edit/follow.h"

#include <algorithm>
#include <unordered_set>

#include "base/settings.h"

namespace intarsia {

void FollowRows(Located& cells, const TableStatePtr& now, RowSearch search) {
  FileVersions live = PlanFiles(*now, now->current_snapshot(), cells.bounds);
  const bool has_new_files = !VersionsNotIn(live, cells.searched).empty();
  // Only a time series keeps its key unique. On any other, a new file may repeat one.
  const auto is_matched_on = [&](const Field& field) { return HasField(search.key, field.id); };
  const bool stays_unique = now->key() && std::ranges::all_of(now->key()->fields, is_matched_on);
  const bool starts_over = has_new_files && search.must_be_unique && !stays_unique;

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
    // Each join's values stay for as long as one of its files does.
    search.options.spills_matches = cells.rejoined_bytes > MemoryLimit() / 4;
    Located found = LocateRows(KeyCodec(search.key), rows, candidates, deletes, search.options);
    search.check(found);
    cells.rejoined_bytes += found.join.value_bytes;
    std::ranges::move(found.files, std::back_inserter(kept));
  }
  cells.join.matches.reset();
  cells.files = std::move(kept);
  cells.searched = std::move(live);
}

}  // namespace intarsia
