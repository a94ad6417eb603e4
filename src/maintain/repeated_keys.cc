#include "maintain/repeated_keys.h"

#include <algorithm>
#include "maintain/merge_plan.h"
#include "patch/ancestry.h"
#include "patch/patch_set.h"
#include "scan/locate.h"

namespace intarsia {
namespace {

bool MayRepeatKeys(const TableState& state, const FileVersions& live) {
  return state.key() && !state.awaits_schema() &&
         (std::ranges::any_of(
              live, [&](const FileVersion& file) { return IsUnsorted(state, *file.data); }) ||
          !std::ranges::all_of(state.metadata().AllSnapshots(), [](const Snapshot& snapshot) {
            return IsOurs(snapshot) || IsPatchSnapshot(snapshot);
          }));
}

FileVersions FilesWithKeysOf(const FileVersions& these, const FileVersions& candidates,
                             DeleteLoader& deletes) {
  const KeyCodec codec(deletes.state().key()->fields);
  const auto keys = [&](const FileReader& reader, size_t, size_t group) {
    Arrays columns = reader.Columns(group, codec.fields());
    if (const auto rows = reader.LiveRows(group)) columns = TakeRows(columns, *rows);
    const auto whole = RowsWithoutNulls(columns, columns.size());
    return std::optional(whole ? TakeRows(columns, *whole) : columns);
  };
  const auto others = [&](const Predicate&) { return candidates; };
  return VersionsOf(LocateRows(codec, GroupByGroup(these, deletes, keys), others, deletes,
                               {.always_locate = true})
                        .files);
}

}  // namespace

void KeepRepeatedKeysTogether(Runner& runner, const TableStatePtr& state, const FileVersions& live,
                              std::vector<FileVersions>& groups) {
  if (groups.empty() || !MayRepeatKeys(*state, live)) return;
  const std::vector<FileChanges> found =
      runner.Run(state, {Job::Kind::kFindSharedKeys}, groups,
                 {.step = "Matching keys", .run = FindSharedKeys, .needs_all_memory = true});
  DeleteLoader deletes(state);
  for (size_t i = 0; i < groups.size(); ++i) {
    if (found[i].removed.empty()) continue;
    for (FileVersions unchecked = groups[i]; !unchecked.empty();) {
      unchecked = FilesWithKeysOf(unchecked, VersionsNotIn(live, groups[i]), deletes);
      for (FileVersions& other : groups) other = VersionsNotIn(std::move(other), unchecked);
      groups[i].insert(groups[i].end(), unchecked.begin(), unchecked.end());
    }
  }
  std::erase_if(groups, [](const FileVersions& group) { return group.empty(); });
}

FileChanges FindSharedKeys(const Task& task) {
  // By path, since a worker's plan may give the same files other patches.
  std::set<std::string> own;
  for (const FileVersion& version : task.versions) own.insert(version.data->path);
  FileVersions others = PlanFiles(*task.table, task.table->current_snapshot());
  std::erase_if(others, [&](const FileVersion& other) { return own.contains(other.data->path); });
  if (FilesWithKeysOf(task.versions, others, task.deletes).empty()) return {};
  return {.removed = task.versions};
}

}  // namespace intarsia
