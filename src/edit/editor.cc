#include "edit/editor.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/properties.h"
#include "commit/summary.h"
#include "edit/columns.h"
#include "write/patcher.h"

namespace intarsia {
namespace {

bool Feeds(const Fields& assigned, const Definitions& definitions) {
  return std::ranges::any_of(definitions, [&](const Definition& definition) {
    return std::ranges::any_of(definition.inputs,
                               [&](const Field& input) { return HasField(assigned, input.id); });
  });
}

bool HasWindows(const Definitions& definitions) {
  return std::ranges::any_of(definitions, [](const Definition& definition) {
    return definition.term && definition.term->has_windows;
  });
}

}  // namespace

Fields Editor::Check(const TableState& state, const Fields& assigned) const {
  CheckAssignable(state, assigned);
  return options_.mode == UpdateMode::kPatch
             ? PatchEqualityColumns(state, assigned, options_.unique)
             : Fields();
}

Editor::Written Editor::EditFiles(EditSet& edits, const TableStatePtr& target,
                                  const Definitions& definitions) {
  // The cells give up their memory before new rows are sorted.
  RowEdits rows = std::exchange(edits.rows, {});
  if (rows.assigned.empty() && rows.files.empty()) return {};
  Written written{.files = std::exchange(rows.files, {})};
  Fields equality = rows.assigned.empty() ? Fields() : Check(*target, rows.assigned);
  const bool is_checked = target->key() || std::ranges::is_permutation(equality, options_.unique,
                                                                       {}, &Field::id, &Field::id);
  if (!is_checked) written.unchecked_key = IdsOf(equality);

  // A file that may need repairs too gets a patch or a delete file for now, and is rewritten once.
  const bool rewrites_cells = equality.empty();
  const bool rewrites_deletes =
      rows.delete_mode == DeleteMode::kCopyOnWrite && !edits.equality_deletes;
  if (rewrites_cells && options_.executor == nullptr && Feeds(rows.assigned, definitions))
    equality = PatchKeyOrNone(*target, rows.assigned);
  rows.patches_stand_in = rewrites_cells;
  if (HasWindows(definitions)) rows.delete_mode = DeleteMode::kMergeOnRead;

  Job& job = edits.job;
  job.equality_ids = IdsOf(equality);
  written.results = runner_.Run(target, job, OneTaskEach(written.files),
                                edits.work ? *edits.work : Storing(std::move(rows), job));
  if (edits.on_written) edits.on_written(written.results);
  for (size_t i = 0; i < written.files.size(); ++i) {
    const FileChanges& result = written.results[i];
    if (result.removed.empty() &&
        ((rewrites_cells && result.rows_set > 0) || (rewrites_deletes && result.rows_removed > 0)))
      written.to_rewrite.insert(written.files[i].data->path);
  }
  return written;
}

void Editor::Repair(const EditSet& edits, const TableStatePtr& target,
                    const Definitions& definitions, const Written& written, const NewRows* rows,
                    EditOutcome& outcome) {
  Draft held(transaction_.shared_base());
  Draft draft = held;
  if (rows != nullptr) {
    held.Insert(rows->FilledFiles());
    draft.Insert(outcome.inserted);
  }
  for (size_t i = 0; i < written.files.size(); ++i)
    draft.Apply(written.files[i], written.results[i]);
  if (edits.equality_deletes) draft.DeleteEqual(edits.equality_deletes);

  const UpdateMode mode = options_.mode ? *options_.mode : RepairModeOf(target->metadata());
  repairer_.Repair({target, mode, written.to_rewrite}, definitions, held, draft);
  const FileChanges own = std::exchange(outcome.edited, repairer_.OtherChanges(draft));
  outcome.edited.Add({.rows_set = own.rows_set,
                      .rows_removed = own.rows_removed,
                      .bytes_copied = own.bytes_copied,
                      .bytes_encoded = own.bytes_encoded,
                      .computed = own.computed});
  outcome.inserted = draft.NewRowFiles();
}

std::string Editor::OperationOf(const EditSet& edits, const FileChanges& all,
                                const FileChanges& edited) const {
  if (all.empty()) return options_.records_idle_batch ? "append" : "";
  if (edits.equality_deletes) return OperationOfDeletion(edited);
  if (edited.empty() && !options_.replaces_rows) return "append";
  if (edits.inserts || edited.rows_set > 0) return "overwrite";
  // Files that had no live rows are not worth a commit.
  return edited.rows_removed == 0 ? "" : OperationOfDeletion(edited);
}

std::optional<Changes> Editor::Prepare(EditSet edits, EditOutcome& outcome) {
  const TableStatePtr base = transaction_.shared_base();
  // Most flushes only append, and need no second copy of the metadata.
  const bool needs_target = !edits.rows.assigned.empty() || !edits.rows.files.empty() ||
                            base->metadata().Property(property::kDerivedColumns);
  const TableStatePtr target =
      needs_target && !edits.updates.empty() ? base->With(edits.updates) : base;
  const Definitions definitions =
      options_.retention_cutoff ? Definitions() : DefinitionsOf(*target);
  const Fields assigned = edits.rows.assigned;
  const Written written = EditFiles(edits, target, definitions);
  outcome.edited = AddedUp(written.results);
  if (!written.unchecked_key.empty() && !outcome.edited.added_patches.empty())
    patch_keys_.Run(outcome.edited.added_patches, written.unchecked_key);

  NewRows* rows = edits.inserts ? &edits.inserts() : nullptr;
  Changes changes = rows != nullptr ? rows->Prepare(edits.updates) : Changes{edits.updates};
  outcome.inserted = changes.files.added;
  // The check cannot see that rows are deleted from a file that is still to be rewritten.
  const bool checks = rows != nullptr && options_.checks_buckets;
  if (checks && written.to_rewrite.empty()) rows->CheckUnique(outcome.edited);
  if (!definitions.empty() || !written.to_rewrite.empty())
    Repair(edits, target, definitions, written, rows, outcome);
  if (checks && !written.to_rewrite.empty()) rows->CheckUnique(outcome.edited);

  if (changes.files.added != outcome.inserted) changes.newest_rows.reset();
  changes.files.added = outcome.inserted;
  changes.files.Add(outcome.edited);
  if (edits.equality_deletes) changes.files.added.push_back(edits.equality_deletes);
  changes.operation = OperationOf(edits, changes.files, outcome.edited);
  if (changes.operation.empty() && changes.updates.empty()) return std::nullopt;
  if (options_.retention_cutoff > RecordedCutoff(base->metadata()) &&
      !DerivedColumns(*base).empty())
    changes.updates.SetProperty(property::kRetentionCutoff, Cat(*options_.retention_cutoff));
  const bool may_be_stale = !outcome.inserted.empty() || Feeds(assigned, definitions);
  for (const Definition& definition : definitions) {
    if (may_be_stale && definition.stored.version && functions_.Find(definition) == nullptr)
      outcome.lacked_functions.push_back(definition.column.name);
  }
  changes.summary = options_.summary;
  if (outcome.edited.rows_set > 0) RecordColumns(assigned, changes.summary);
  options_.batch.Record(changes);
  return changes;
}

EditOutcome Editor::Commit(const std::function<EditSet()>& build) {
  EditOutcome outcome;
  const auto prepare = [&] {
    runner_.MatchPatches();
    outcome = {.is_duplicate = options_.batch.IsCommitted(transaction_.base())};
    return outcome.is_duplicate ? std::nullopt : Prepare(build(), outcome);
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

std::optional<std::string> NoteOnWrite(const EditOutcome& outcome,
                                       const std::vector<std::string>& ignored) {
  std::vector<std::string> sentences;
  if (!ignored.empty()) {
    sentences.push_back(Cat("The source's values for ", ListNames(ignored),
                            " were not used, since derived columns are computed."));
  }
  if (!outcome.lacked_functions.empty()) {
    sentences.push_back(Cat("This handle has no function for ", ListNames(outcome.lacked_functions),
                            ", so any cell of it with new inputs is null. Give it to derive()."));
  }
  if (!outcome.edited.added_patches.empty()) sentences.emplace_back(kPendingPatchesNote);
  return sentences.empty() ? std::nullopt : std::optional(Join(sentences, " "));
}

}  // namespace intarsia
