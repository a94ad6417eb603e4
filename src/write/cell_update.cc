#include "write/cell_update.h"

#include <atomic>
#include "write/columns.h"
#include "write/patcher.h"
#include "write/rewriter.h"

namespace intarsia {

CellPlan PlanOf(Fields assigned, std::vector<FileCells> files) {
  FileVersions versions = VersionsOf(files);
  return {{},
          std::move(assigned),
          std::move(versions),
          [files = std::move(files)](size_t i, const FileReader&) { return files[i].cells; }};
}

void CellUpdate::Check(const TableState& state, const Fields& assigned) const {
  CheckAssignable(state, assigned);
  if (mode_ == UpdateMode::kPatch) PatchEqualityColumns(state, assigned, unique_);
}

FileChanges CellUpdate::Write(const CellPlan& plan) {
  const TableState& base = transaction_.base();
  const TableStatePtr target =
      plan.updates.empty() ? transaction_.shared_base() : base.With(plan.updates);
  CheckAssignable(*target, plan.assigned);
  const bool patches = mode_ == UpdateMode::kPatch;
  const Fields equality =
      patches ? PatchEqualityColumns(*target, plan.assigned, unique_) : Fields();
  const WriteSettings settings(*target);
  DeleteLoader deletes(transaction_.shared_base());

  return work_.Run(base, plan.versions, patches ? "Patching" : "Rewriting", [&](size_t i) {
    const FileReader reader(plan.versions[i], deletes);
    const CellSource cells = plan.cells(i, reader);
    if (!cells) return FileChanges();
    std::atomic<int64_t> rows = 0;
    const CellSource counted = [&](size_t group) {
      auto edits = cells(group);
      if (edits) rows += std::ssize(edits->rows);
      return edits;
    };
    FileChanges changes = patches ? AddPatch(*target, reader, {equality, plan.assigned, counted},
                                             settings, transaction_.files())
                                  : RewriteFile(*target, reader, {plan.assigned, counted}, settings,
                                                transaction_.files());
    changes.rows_set = rows;
    return changes;
  });
}

UpdateReport CellUpdate::Commit(const std::function<CellPlan()>& plan) {
  FileChanges files;
  const uint64_t version = transaction_.Commit([&]() -> std::optional<Changes> {
    const CellPlan cells = plan();
    files = Write(cells);
    if (files.empty() && cells.updates.empty()) return std::nullopt;
    return Changes{cells.updates, files.empty() ? "" : "overwrite", files};
  });
  return {.starting_version = transaction_.base().version(),
          .committed_version = version,
          .rows_updated = files.rows_set,
          .no_op = !transaction_.committed(),
          .mode = mode_ == UpdateMode::kPatch ? "patch" : "rewrite",
          .segments_rewritten = std::ssize(files.removed),
          .source_file_bytes = TotalBytes(files.removed),
          .replacement_file_bytes = TotalBytes(files.added),
          .bytes_copied = files.bytes_copied,
          .bytes_encoded = files.bytes_encoded,
          .patch_files = std::ssize(files.added_patches),
          .patch_file_bytes = TotalBytes(files.added_patches),
          .note = files.added_patches.empty() ? std::nullopt
                                              : std::optional<std::string>(kPendingPatchesNote)};
}

}  // namespace intarsia
