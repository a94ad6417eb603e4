#include "maintain/optimize.h"

#include <algorithm>
#include <unordered_set>
#include "catalog/properties.h"
#include "commit/routine.h"
#include "jobs/runner.h"
#include "maintain/merge.h"
#include "maintain/repeated_keys.h"
#include "patch/patch_set.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

// Takes out the groups in which a file has changed, and returns their other files.
FileVersions DropChangedGroups(const FileVersions& live, std::vector<FileVersions>& groups) {
  std::unordered_set<std::string> identities;
  for (const FileVersion& version : live) identities.insert(version.Identity());
  const auto is_live = [&](const FileVersion& file) {
    return identities.contains(file.Identity());
  };
  FileVersions unchanged;
  std::erase_if(groups, [&](const FileVersions& group) {
    if (std::ranges::all_of(group, is_live)) return false;
    std::ranges::copy_if(group, std::back_inserter(unchanged), is_live);
    return true;
  });
  return unchanged;
}

OptimizeReport ReportOn(const FileChanges& files) {
  OptimizeReport report{.files_removed = std::ssize(files.removed),
                        .files_added = std::ssize(files.added),
                        .delete_files_removed = std::ssize(files.superseded),
                        .source_file_bytes = TotalBytes(files.removed),
                        .replacement_file_bytes = TotalBytes(files.added)};
  for (const FileVersion& version : files.removed)
    report.patches_folded += std::ssize(version.patches);
  for (const DataFilePtr& file : files.added) report.rows += file->record_count;
  return report;
}

void AddFilesWithDeadBytes(const TableState& state, const FileVersions& files,
                           std::vector<FileVersions>& groups) {
  std::unordered_set<std::string> planned;
  for (const FileVersions& group : groups) {
    for (const FileVersion& version : group) planned.insert(version.data->path);
  }
  for (const FileVersion& version : files) {
    if (!planned.contains(version.data->path) && MayHoldDeadBytes(state.schema(), *version.data))
      groups.push_back({version});
  }
}

OptimizeReport MergeAndCommit(TableHandle& table, Executor* executor, NewestFiles newest,
                              bool frees_dead_bytes) {
  Transaction transaction(table, "optimize");
  Runner runner(transaction, executor, ".optimize");  // No backfill can be given this name.
  std::vector<FileVersions> groups;
  std::optional<int> schema_id;
  int regroupings = 0;
  OptimizeReport report;
  const uint64_t version = transaction.Commit([&]() -> std::optional<Changes> {
    runner.MatchPatches();
    const TableState& base = transaction.base();
    const FileVersions live = PlanFiles(base, base.current_snapshot());
    const auto plan = [&](const FileVersions& files) {
      std::ranges::move(PlanMerges(base, files, WriteSettings(base).file_size_bytes, newest),
                        std::back_inserter(groups));
      if (frees_dead_bytes) AddFilesWithDeadBytes(base, files, groups);
      KeepRepeatedKeysTogether(runner, transaction.shared_base(), MergeableFiles(base, live),
                               groups);
    };
    if (std::exchange(schema_id, base.schema().id()) != base.schema().id()) {
      groups.clear();
      plan(MergeableFiles(base, live));
    }
    // A file that another writer changes, or adds, waits for the next call. The rest of its group
    // is merged without it, but not again and again.
    if (const FileVersions rest = DropChangedGroups(live, groups);
        !rest.empty() && regroupings++ < 3)
      plan(rest);
    FileChanges files =
        AddedUp(runner.Run(transaction.shared_base(), {Job::Kind::kMerge}, groups,
                           {.step = "Merging", .run = OptimizeGroup, .needs_all_memory = true}));
    files.superseded = DeadDeletes(base, VersionsNotIn(live, files.removed));
    report = ReportOn(files);
    if (files.empty()) return std::nullopt;
    return Changes{.operation = report.patches_folded > 0 ? "overwrite" : "replace",
                   .files = files,
                   .summary = UpkeepSummary()};
  });
  runner.Finish();
  report.starting_version = transaction.base().version();
  report.committed_version = version;
  return report;
}

}  // namespace

DataFiles DeadDeletes(const TableState& state, const FileVersions& staying) {
  std::unordered_set<std::string> needed;
  for (const FileVersion& version : staying) {
    for (const DataFilePtr& file : version.deletes) needed.insert(file->Identity());
  }
  DataFiles dead = LiveFiles(state, state.current_snapshot());
  std::erase_if(dead, [&](const DataFilePtr& file) {
    return file->content == Content::kData || needed.contains(file->Identity());
  });
  return dead;
}

bool NeedsOptimizing(const TableState& state) {
  const FileVersions versions = PlanFiles(state, state.current_snapshot());
  return !PlanMerges(state, MergeableFiles(state, versions), WriteSettings(state).file_size_bytes)
              .empty() ||
         !DeadDeletes(state, versions).empty();
}

FileChanges OptimizeGroup(const Task& task) {
  const TableState& base = *task.table;
  const FileVersions& group = task.versions;
  WriteSettings settings = task.settings;
  settings.suffix = kMergedSuffix;
  // A query of one entity decodes a row group of every file, and these are the files that last.
  if (base.key() && !base.key()->entities().empty())
    settings.group_rows = NumberProperty(base.metadata(), property::kRowGroupRows, 1 << 15);
  // A sorted file that only has deletes keeps its other row groups as they are.
  const bool splices =
      group.size() == 1 && !IsUnsorted(base, *group[0].data) && group[0].patches.empty();
  return splices ? RewriteFile(base, FileReader(group[0], task.deletes),
                               {.leaves_no_dead_bytes = true}, settings, task.staged)
                 : MergeFiles(group, task.deletes, settings, task.staged);
}

OptimizeReport Optimize(TableHandle& table, Executor* executor) {
  return MergeAndCommit(table, executor, NewestFiles::kMerge, /*frees_dead_bytes=*/true);
}

OptimizeReport OptimizeAsUpkeep(TableHandle& table, NewestFiles newest) {
  return MergeAndCommit(table, nullptr, newest, /*frees_dead_bytes=*/false);
}

}  // namespace intarsia
