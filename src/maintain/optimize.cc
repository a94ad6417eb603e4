#include "maintain/optimize.h"

#include <algorithm>
#include <unordered_set>
#include "base/progress.h"
#include "commit/transaction.h"
#include "maintain/merge.h"
#include "maintain/merge_plan.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

// Delete files that apply to none of the versions that stay.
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

std::vector<FileChanges> RewriteGroups(Transaction& transaction) {
  const TableState& base = transaction.base();
  WriteSettings settings(base);
  settings.suffix = kMergedSuffix;
  const auto groups =
      PlanMerges(base, PlanFiles(base, base.current_snapshot()), settings.file_size_bytes);
  int64_t bytes = 0;
  for (const FileVersions& group : groups) bytes += TotalBytes(group);
  Progress progress("Merging", "bytes", bytes);

  DeleteLoader deletes(transaction.shared_base());
  std::vector<FileChanges> results;
  for (const FileVersions& group : groups) {
    // A sorted file that only has deletes keeps its other row groups as they are.
    const bool splices =
        group.size() == 1 && !IsUnsorted(base, *group[0].data) && group[0].patches.empty();
    results.push_back(splices ? RewriteFile(base, FileReader(group[0], deletes), {}, settings,
                                            transaction.files())
                              : MergeFiles(group, deletes, settings, transaction.files()));
    progress.Advance(TotalBytes(group));
  }
  return results;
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

}  // namespace

bool NeedsOptimizing(const TableState& state) {
  const FileVersions versions = PlanFiles(state, state.current_snapshot());
  return !PlanMerges(state, versions, WriteSettings(state).file_size_bytes).empty() ||
         !DeadDeletes(state, versions).empty();
}

OptimizeReport Optimize(TableHandle& table) {
  Transaction transaction(table);
  std::vector<FileChanges> groups;
  std::optional<int> schema_id;
  OptimizeReport report;
  const uint64_t version = transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    // Another writer's change to a file wins over its merge. Newer files wait for the next call.
    if (std::exchange(schema_id, base.schema().id()) != base.schema().id())
      groups = RewriteGroups(transaction);
    const FileVersions live = PlanFiles(base, base.current_snapshot());
    FileVersions merged;
    for (const FileChanges& group : groups)
      merged.insert(merged.end(), group.removed.begin(), group.removed.end());
    const FileVersions changed = VersionsNotIn(merged, live);

    FileChanges files;
    for (const FileChanges& group : groups) {
      if (VersionsNotIn(group.removed, changed).size() == group.removed.size()) files.Add(group);
    }
    files.superseded = DeadDeletes(base, VersionsNotIn(live, files.removed));
    report = ReportOn(files);
    if (files.empty()) return std::nullopt;
    return Changes{.operation = report.patches_folded > 0 ? "overwrite" : "replace",
                   .files = files};
  });
  report.starting_version = transaction.base().version();
  report.committed_version = version;
  return report;
}

}  // namespace intarsia
