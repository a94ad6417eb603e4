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

FileChanges Editor::EditFiles(const MetadataUpdates& updates, RowEdits edits, Job job) {
  if (edits.assigned.empty() && edits.files.empty()) return {};
  const TableStatePtr base = transaction_.shared_base();
  const TableStatePtr target = updates.empty() ? base : base->With(updates);
  const Fields equality = edits.assigned.empty() ? Fields() : Check(*target, edits.assigned);
  job.equality_ids = IdsOf(equality);
  const FileVersions files = std::exchange(edits.files, {});
  FileChanges edited = runner_.RunOnEach(target, job, files, Storing(std::move(edits), job));

  const bool is_checked = base->key() || std::ranges::is_permutation(equality, options_.unique, {},
                                                                     &Field::id, &Field::id);
  if (is_checked || edited.added_patches.empty()) return edited;
  FileVersions patches;
  for (const DataFilePtr& patch : edited.added_patches) patches.push_back({patch});
  transaction_.files().CloseAll();
  runner_.Run(base, {.kind = Job::Kind::kCheckKeys, .equality_ids = job.equality_ids}, {patches},
              {"Matching keys", RequireUniquePatchKeys});
  return edited;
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
    // The cells give up their memory before new rows are sorted.
    outcome.edited = EditFiles(edits.updates, std::exchange(edits.rows, {}), edits.job);
    Changes changes{edits.updates};
    if (edits.inserts) {
      NewRows& rows = edits.inserts();
      changes = rows.Prepare();
      rows.CheckUnique(outcome.edited);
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
