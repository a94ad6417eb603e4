#include "write/cell_update.h"

#include <algorithm>
#include <atomic>
#include "keys/key_errors.h"
#include "write/columns.h"
#include "write/patcher.h"
#include "write/rewriter.h"

namespace intarsia {

void RequireUniqueKeys(const FileVersions& patches, const Fields& equality, DeleteLoader& deletes) {
  const TableState& state = deletes.state();
  std::optional<PatchFile> file;
  size_t next_file = 0;
  size_t group = 0;
  const auto keys = [&]() -> std::optional<Arrays> {
    if (!file || group == file->file().groups().size()) {
      if (next_file == patches.size()) return std::nullopt;
      file.emplace(state, Patch{patches[next_file++].data});
      group = 0;
    }
    Arrays columns;
    for (const Field& field : equality) columns.push_back(file->Column(group, field));
    ++group;
    return columns;
  };
  const KeyCodec codec(equality);
  const auto candidates = [&](const Predicate& bounds) {
    return PlanFiles(state, state.current_snapshot(), bounds);
  };
  if (const auto key = FindAmbiguousKey(LocateRows(codec, keys, candidates, deletes).join)) {
    throw KeyMatchError(Cat("Several rows of the table have the key ", codec.Describe(*key),
                            ", and a patch needs a key that is unique. ",
                            "Nothing was changed. Use mode=\"rewrite\", or delete the duplicates."),
                        "ambiguous_target_key", codec.ToBatch(*key));
  }
}

CellPlan PlanOf(Fields assigned, std::vector<FileCells> files) {
  FileVersions versions = VersionsOf(files);
  return {{},
          std::move(assigned),
          std::move(versions),
          [files = std::move(files)](size_t i, const FileReader&) { return files[i].cells; }};
}

FileChanges WriteCells(const TableState& target, const FileReader& reader, const Fields& equality,
                       const Fields& assigned, const CellSource& cells,
                       const WriteSettings& settings, StagedFiles& staged) {
  if (!cells) return {};
  std::atomic<int64_t> rows = 0;
  const auto count = [&](std::optional<CellEdits> edits) {
    if (edits) rows += std::ssize(edits->rows);
    return edits;
  };
  CellSource counted = cells;
  counted.whole = [&](size_t group) { return count(cells(group)); };
  if (cells.piece)
    counted.piece = [&](size_t group, int64_t first_row) {
      return count(cells.piece(group, first_row));
    };
  FileChanges changes =
      equality.empty() ? RewriteFile(target, reader, {assigned, counted}, settings, staged)
                       : AddPatch(target, reader, {equality, assigned, counted}, settings, staged);
  changes.rows_set = rows;
  return changes;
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

  const auto write = [&](size_t i) {
    const FileReader reader(plan.versions[i], deletes);
    return WriteCells(*target, reader, equality, plan.assigned, plan.cells(i, reader), settings,
                      transaction_.files());
  };
  Job job = plan.job;
  job.equality_ids = IdsOf(equality);
  FileChanges written =
      plan.dispatcher != nullptr
          ? AddedUp(plan.dispatcher->Run(*target, job, OneByOne(plan.versions), "Computing"))
          : work_.Run(base, plan.versions, patches ? "Patching" : "Rewriting", write);

  const bool is_checked =
      base.key() || std::ranges::is_permutation(equality, unique_, {}, &Field::id, &Field::id);
  if (is_checked || written.added_patches.empty()) return written;
  FileVersions unchecked;
  for (const DataFilePtr& patch : written.added_patches) unchecked.push_back({patch});
  if (plan.dispatcher != nullptr) {
    plan.dispatcher->Run(base, {.kind = Job::Kind::kCheckKeys, .equality_ids = job.equality_ids},
                         {unchecked}, "Matching keys");
  } else {
    transaction_.files().CloseAll();
    RequireUniqueKeys(unchecked, equality, deletes);
  }
  return written;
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
