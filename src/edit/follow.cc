#include "edit/follow.h"

#include <algorithm>
#include <unordered_set>

#include "base/hash.h"
#include "base/settings.h"
#include "scan/file_reader.h"

namespace intarsia {

namespace {

std::vector<uint64_t> HashKeys(Arrays columns, size_t key_size) {
  columns.resize(key_size);
  const auto keys = EncodeRows(columns, columns[0]->length());
  std::vector<uint64_t> hashes(keys->length());
  for (int64_t row = 0; row < keys->length(); ++row) hashes[row] = HashBytes(keys->GetView(row));
  return hashes;
}

// Bounds cannot rule out keys that are random. After the first call, this costs a pass over 8 bytes
// for each key of the source.
bool MayHoldKeys(const FileVersions& files, const TableStatePtr& now, const RowSearch& search,
                 Located& cells) {
  constexpr int64_t kMaxRows = 100'000;
  int64_t rows = 0;
  for (const FileVersion& file : files) rows += file.data->record_count;
  if (!search.all_keys || rows > kMaxRows) return true;
  if (!cells.key_hashes) {
    auto hashes = std::make_shared<KeptBatches>();
    const JoinSource keys = search.all_keys();
    while (auto columns = keys())
      hashes->Add({ArrayOf(HashKeys(*std::move(columns), search.key.size()))});
    cells.key_hashes = std::move(hashes);
  }
  std::unordered_set<uint64_t> theirs;
  std::vector<bool> may_be_theirs(size_t{1} << 22);
  DeleteLoader deletes(now);
  const JoinSource keys =
      GroupByGroup(files, deletes, [&](const FileReader& reader, size_t, size_t group) {
        return std::optional(reader.Columns(group, search.key));
      });
  while (auto columns = keys()) {
    for (const uint64_t hash : HashKeys(*std::move(columns), search.key.size())) {
      theirs.insert(hash);
      may_be_theirs[hash >> 42] = true;
    }
  }
  const auto is_theirs = [&](uint64_t hash) {
    return may_be_theirs[hash >> 42] && theirs.contains(hash);
  };
  for (size_t batch = 0; batch < cells.key_hashes->size(); ++batch) {
    const ArrayPtr ours = cells.key_hashes->Read(batch)[0];
    if (std::ranges::any_of(ValuesOf<uint64_t>(*ours), is_theirs)) return true;
  }
  return false;
}

}  // namespace

bool KeepsUnique(const TableState& table, const Fields& key) {
  const auto is_matched_on = [&](const Field& field) { return HasField(key, field.id); };
  return table.key() && std::ranges::all_of(table.key()->fields, is_matched_on);
}

void FreeMemory(const JoinResult& join, int64_t other_bytes) {
  if (join.value_bytes + other_bytes > MemoryLimit() / 8) join.matches->MoveToScratch();
}

void FollowRows(Located& cells, const TableStatePtr& now, const RowSearch& search) {
  FileVersions live = PlanFiles(*now, now->current_snapshot(), cells.bounds);
  std::unordered_set<std::string> identities;
  for (const FileVersion& version : live) identities.insert(version.Identity());
  const auto is_live = [&](const FileCells& file) {
    return identities.contains(file.version.Identity());
  };
  const FileVersions fresh = VersionsNotIn(live, cells.searched);
  if (std::ranges::all_of(cells.files, is_live) &&
      (fresh.empty() || !MayHoldKeys(fresh, now, search, cells))) {
    cells.searched = std::move(live);
    return;
  }
  const bool starts_over = !fresh.empty() && search.may_be_repeated;
  std::vector<FileCells> kept;
  std::vector<FileCells> moved;
  for (const FileCells& file : cells.files)
    (!starts_over && is_live(file) ? kept : moved).push_back(file);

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
