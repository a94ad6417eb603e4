#include "write/fold.h"

#include "commit/file_work.h"
#include "commit/transaction.h"
#include "scan/patch_set.h"
#include "write/rewriter.h"

namespace intarsia {

FoldReport Fold(TableHandle& table) {
  Transaction transaction(table);
  FileWork work;
  FoldReport report;
  const uint64_t version = transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    report = {base.version()};
    if (!HasPatches(PatchesOf(base, base.current_snapshot())->snapshot)) return std::nullopt;
    FileVersions versions = PlanFiles(base, base.current_snapshot());
    std::erase_if(versions, [](const FileVersion& file) { return file.patches.empty(); });

    const WriteSettings settings(base);
    DeleteLoader deletes(transaction.shared_base());
    const FileChanges files = work.Run(base, versions, "Folding", [&](size_t i) {
      if (!versions[i].NarrowedTo(base.schema().fields()).patches.empty()) {
        return RewriteFile(base, FileReader(versions[i], deletes), {}, settings,
                           transaction.files());
      }
      FileChanges of_dropped_columns;
      for (const Patch& patch : versions[i].patches)
        of_dropped_columns.dropped_patches.push_back(patch.file);
      return of_dropped_columns;
    });
    for (const FileVersion& file : versions) {
      report.patches_folded += std::ssize(file.patches);
      for (const Patch& patch : file.patches) report.rows += patch.file->record_count;
    }
    report.segments_rewritten = std::ssize(files.removed);
    report.source_file_bytes = TotalBytes(files.removed);
    report.replacement_file_bytes = TotalBytes(files.added);
    report.bytes_copied = files.bytes_copied;
    report.bytes_encoded = files.bytes_encoded;
    return Changes{.operation = "overwrite", .files = files};
  });
  report.committed_version = version;
  return report;
}

}  // namespace intarsia
