#include "maintain/tags.h"

#include "base/text.h"
#include "catalog/kept_states.h"
#include "catalog/properties.h"
#include "commit/snapshot_writer.h"
#include "commit/transaction.h"
#include "maintain/fold.h"
#include "patch/patch_set.h"
#include "scan/time_travel.h"

namespace intarsia {
namespace {

bool IsReservedTag(const std::string& name) {
  return name.starts_with(kPatchBranch) || name == kThinnedTag;
}

// The newest version, as if it still had the state of `held`, if that has just been thinned.
TableStatePtr WithThinnedState(const Transaction& transaction, const TableState& held) {
  const TableState& base = transaction.base();
  const auto state = held.current_snapshot();
  if (!state || !HasFlushes(base.metadata()) || base.metadata().FindSnapshot(state->id))
    return nullptr;
  transaction.lease().TakeNow();
  if (state->timestamp_ms < UnneededBeforeMs(base) ||
      !base.storage().Stat(base.Resolve(state->manifest_list)))
    return nullptr;
  MetadataUpdates updates;
  updates.AddSnapshot(*state);
  const auto patches = PatchSnapshotOf(held, *state);
  if (patches && !base.metadata().FindSnapshot(patches->id)) updates.AddSnapshot(*patches);
  return base.With(updates);
}

// Adds a snapshot beside main that holds the view, and returns its id.
int64_t AddFoldedCopy(Transaction& transaction, Runner& runner, const TableState& base,
                      const TableView& view, uint64_t version, Changes& changes) {
  const Snapshot& original = *view.snapshot;
  const int last_column_id = base.metadata().last_column_id;
  MetadataUpdates old_schema;
  old_schema.SetSchema(base.metadata(), *view.schema, last_column_id);
  const TableStatePtr then = base.With(old_schema)->WithCurrent(original);

  const int64_t place =
      original.SummaryNumber(summary::kStandsFor).value_or(original.sequence_number);
  const Changes folded{.operation = "overwrite",
                       .files = FoldFiles(runner, then, PatchedVersions(*then)),
                       .summary = {{summary::kVersion, std::to_string(version)},
                                   {summary::kStandsFor, std::to_string(place)}}};
  Snapshot copy = WriteSnapshot(*then, {original, original.id}, folded, transaction.files(),
                                changes.named_files);
  // Some engines travel in time by the newest snapshot of any branch. A service takes the time of
  // the last snapshot that it is given for that of the commit.
  if (base.is_opened_by_path()) copy.timestamp_ms = original.timestamp_ms;
  for (const DataFilePtr& file : folded.files.added) changes.named_files.insert(file->path);
  changes.updates.AddSchema(base.metadata(), *view.schema, last_column_id);
  changes.updates.AddSnapshot(copy);
  return copy.id;
}

}  // namespace

uint64_t Tag(TableHandle& table, const std::string& name, std::optional<uint64_t> version) {
  if (Trim(name).empty() || name == kMainBranch || IsReservedTag(name))
    throw InputError(Cat("'", name, "' cannot name a tag."));
  const TableStatePtr held = table.state();
  const uint64_t tagged = version.value_or(held->version());
  Transaction transaction(table);
  Runner runner(transaction);
  return transaction.Commit([&] {
    const TableState& base = transaction.base();
    const TableStatePtr revived =
        tagged == held->version() ? WithThinnedState(transaction, *held) : nullptr;
    const TableView view = revived ? ViewOfVersion(*held, tagged) : ViewOfVersion(base, tagged);
    if (!view.snapshot)
      throw InputError(
          Cat("Version ", tagged, " has no snapshot to tag: no rows were written yet."));
    if (base.metadata().refs.contains(name)) {
      throw InputError(
          Cat("A tag or branch named '", name, "' exists. Drop it first, or choose another name."));
    }
    const int schema_id = view.schema->id();
    const bool is_whole = !revived &&
                          view.snapshot->schema_id.value_or(base.schema().id()) == schema_id &&
                          !HasLivePatches(PatchSnapshotOf(base, *view.snapshot));
    const bool is_current = view.snapshot->id == base.metadata().current_snapshot_id() &&
                            schema_id == base.schema().id();
    Changes changes;
    if (is_current && !is_whole) {
      changes.files = FoldFiles(runner, transaction.shared_base(), PatchedVersions(base));
      changes.operation = changes.files.empty() ? "append" : "overwrite";
      changes.tag = name;
      return changes;
    }
    const int64_t id = is_whole ? view.snapshot->id
                                : AddFoldedCopy(transaction, runner, revived ? *revived : base,
                                                view, tagged, changes);
    changes.updates.SetRef(name, {id, /*is_branch=*/false});
    return changes;
  });
}

uint64_t DropTag(TableHandle& table, const std::string& name) {
  Transaction transaction(table);
  return transaction.Commit([&] {
    const auto& refs = transaction.base().metadata().refs;
    if (!refs.contains(name) || refs.at(name).is_branch || IsReservedTag(name)) {
      throw InputError(
          Cat("The table has no tag '", name, "'. ", Call("history"), " lists its tags."));
    }
    Changes changes;
    changes.updates.RemoveRef(name);
    if (refs.contains(kPatchTagPrefix + name)) changes.updates.RemoveRef(kPatchTagPrefix + name);
    return changes;
  });
}

}  // namespace intarsia
