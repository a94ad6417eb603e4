#include "edit/editor.h"

#include <algorithm>

#include "edit/columns.h"
#include "keys/key_errors.h"
#include "patch/patch_set.h"

namespace intarsia {

FileChanges RequireUniquePatchKeys(const Task& task) {
  const TableState& state = *task.table;
  const FileVersions& patches = task.versions;
  const Fields equality = state.schema().Select(task.job.equality_ids);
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
  RefuseSharedKey(codec, LocateRows(codec, keys, candidates, task.deletes).join,
                  Cat("and a patch needs a key that is unique. Nothing was changed. Use ",
                      Choice("mode", "rewrite"), ", or delete the duplicates."));
  return {};
}

Fields Editor::Check(const TableState& state, const Fields& assigned) const {
  CheckAssignable(state, assigned);
  return options_.mode == UpdateMode::kPatch
             ? PatchEqualityColumns(state, assigned, options_.unique)
             : Fields();
}

FileChanges Editor::EditFiles(EditSet& edits) {
  // The cells give up their memory before new rows are sorted.
  RowEdits rows = std::exchange(edits.rows, {});
  if (rows.assigned.empty() && rows.files.empty()) return {};
  const TableStatePtr base = transaction_.shared_base();
  const TableStatePtr target = edits.updates.empty() ? base : base->With(edits.updates);
  const Fields equality = rows.assigned.empty() ? Fields() : Check(*target, rows.assigned);
  Job& job = edits.job;
  job.equality_ids = IdsOf(equality);
  std::vector<FileVersions> tasks;
  for (FileVersion& version : std::exchange(rows.files, {})) tasks.push_back({std::move(version)});
  const std::vector<FileChanges> results =
      runner_.Run(target, job, tasks, Storing(std::move(rows), job));
  if (edits.on_written) edits.on_written(results);
  FileChanges edited = AddedUp(results);
  const bool is_checked = base->key() || std::ranges::is_permutation(equality, options_.unique, {},
                                                                     &Field::id, &Field::id);
  if (!is_checked && !edited.added_patches.empty())
    CheckPatchKeys(edited.added_patches, job.equality_ids);
  return edited;
}

void Editor::CheckPatchKeys(const DataFiles& patches, const std::vector<int>& equality_ids) {
  const TableStatePtr base = transaction_.shared_base();
  FileVersions live = PlanFiles(*base, base->current_snapshot());
  const FileVersions fresh = VersionsNotIn(live, checked_files_);
  FileVersions unchecked;
  for (const DataFilePtr& patch : patches) {
    const auto may_repeat = [&](const FileVersion& file) {
      return MayShareRows(*base, *patch, *file.data);
    };
    if (!checked_patches_.contains(patch->path) || std::ranges::any_of(fresh, may_repeat))
      unchecked.push_back({patch});
  }
  transaction_.files().CloseAll();
  if (!unchecked.empty()) {
    runner_.Run(base, {.kind = Job::Kind::kCheckKeys, .equality_ids = equality_ids}, {unchecked},
                {"Matching keys", RequireUniquePatchKeys});
  }
  checked_patches_ = NewPaths({.added_patches = patches});
  checked_files_ = std::move(live);
}

std::string Editor::OperationOf(const FileChanges& all, const FileChanges& edited,
                                bool may_insert) const {
  if (all.empty()) return options_.records_idle_batch ? "append" : "";
  if (edited.empty() && !options_.replaces_rows) return "append";
  if (may_insert || edited.rows_set > 0) return "overwrite";
  // Files that had no live rows are not worth a commit.
  return edited.rows_removed == 0 ? "" : OperationOfDeletion(edited);
}

EditOutcome Editor::Commit(const std::function<EditSet()>& build) {
  EditOutcome outcome;
  const auto prepare = [&]() -> std::optional<Changes> {
    runner_.MatchPatches();
    outcome = {.is_duplicate = options_.batch.IsCommitted(transaction_.base())};
    if (outcome.is_duplicate) return std::nullopt;
    EditSet edits = build();
    outcome.edited = EditFiles(edits);
    Changes changes{edits.updates};
    if (edits.inserts) {
      NewRows& rows = edits.inserts();
      changes = rows.Prepare(edits.updates);
      if (options_.checks_buckets) rows.CheckUnique(outcome.edited);
    }
    changes.files.Add(outcome.edited);
    changes.operation = OperationOf(changes.files, outcome.edited, edits.inserts != nullptr);
    if (changes.operation.empty() && changes.updates.empty()) return std::nullopt;
    changes.summary = options_.summary;
    options_.batch.Record(changes);
    return changes;
  };
  const uint64_t version = transaction_.Commit(prepare, options_.retries);
  runner_.Finish();
  outcome.starting_version = transaction_.base().version();
  outcome.committed_version = version;
  return outcome;
}

std::string OperationOfDeletion(const FileChanges& files) {
  return std::ranges::count(files.added, Content::kData, &DataFile::content) > 0 ? "overwrite"
                                                                                 : "delete";
}

}  // namespace intarsia
