#include "maintain/fold.h"

#include "commit/routine.h"
#include "patch/patch_set.h"
#include "write/rewriter.h"

namespace intarsia {

FileChanges FoldFile(const Task& task) {
  const FileVersion& version = task.versions.at(0);
  if (!version.NarrowedTo(task.table->schema().fields()).patches.empty())
    return RewriteFile(*task.table, FileReader(version, task.deletes), {}, task.settings,
                       task.staged);
  FileChanges of_dropped_columns;
  for (const Patch& patch : version.patches)
    of_dropped_columns.dropped_patches.push_back(patch.file);
  return of_dropped_columns;
}

FileVersions PatchedVersions(const TableState& state) {
  FileVersions versions = PlanFiles(state, state.current_snapshot());
  std::erase_if(versions, [](const FileVersion& file) { return file.patches.empty(); });
  return versions;
}

FileChanges FoldFiles(Runner& runner, const TableStatePtr& state, const FileVersions& versions) {
  return runner.RunOnEach(state, {Job::Kind::kFold}, versions, {"Folding", FoldFile});
}

FoldReport Fold(TableHandle& table, Executor* executor) {
  Transaction transaction(table, "fold");
  Runner runner(transaction, executor, ".fold");  // No backfill can be given this name.
  FoldReport report;
  const uint64_t version = transaction.Commit([&]() -> std::optional<Changes> {
    runner.MatchPatches();
    const TableState& base = transaction.base();
    report = {base.version()};
    if (!HasLivePatches(PatchesOf(base, base.current_snapshot())->snapshot)) return std::nullopt;
    const FileVersions versions = PatchedVersions(base);
    const FileChanges files = FoldFiles(runner, transaction.shared_base(), versions);
    for (const FileVersion& file : versions) {
      report.patches_folded += std::ssize(file.patches);
      for (const Patch& patch : file.patches) report.rows += patch.file->record_count;
    }
    report.segments_rewritten = std::ssize(files.removed);
    report.source_file_bytes = TotalBytes(files.removed);
    report.replacement_file_bytes = TotalBytes(files.added);
    report.bytes_copied = files.bytes_copied;
    report.bytes_encoded = files.bytes_encoded;
    return Changes{.operation = "overwrite", .files = files, .summary = UpkeepSummary()};
  });
  runner.Finish();
  report.committed_version = version;
  return report;
}

}  // namespace intarsia
