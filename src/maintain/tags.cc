#include "maintain/tags.h"

#include "base/text.h"
#include "catalog/kept_states.h"
#include "catalog/properties.h"
#include "commit/snapshot_writer.h"
#include "commit/transaction.h"
#include "derive/definitions.h"
#include "derive/standing.h"
#include "maintain/fold.h"
#include "patch/patch_set.h"
#include "scan/time_travel.h"

namespace intarsia {
namespace {

constexpr const char* kTagCall = "tag";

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

// Whether the reference is what tagging the view has made, or would make.
bool Names(const TableState& state, const SnapshotRef& ref, const TableView& view) {
  auto tagged = state.metadata().FindSnapshot(ref.snapshot_id);
  if (ref.is_branch || !tagged ||
      tagged->schema_id.value_or(view.schema->id()) != view.schema->id())
    return false;
  const bool is_copy = tagged->summary.contains(summary::kStandsFor);
  const auto has_same_files = [&] {
    const FileVersions ours = PlanFiles(state, *tagged);
    const FileVersions theirs = PlanFiles(state, *view.snapshot);
    return ours.size() == theirs.size() && VersionsNotIn(ours, theirs).empty();
  };
  return tagged->id == view.snapshot->id ||
         (is_copy && (PlaceOf(*tagged) == PlaceOf(*view.snapshot) || has_same_files())) ||
         (tagged->summary[summary::kCall] == kTagCall && tagged->parent_id == view.snapshot->id);
}

int64_t AddFoldedCopy(Transaction& transaction, Runner& runner, const TableState& base,
                      const TableView& view, uint64_t version, Changes& changes) {
  const TableStatePtr then = AsItWas(base, view);
  return AddCopy(transaction, base, view,
                 {.files = FoldFiles(runner, then, PatchedVersions(*then)),
                  .summary = {{summary::kVersion, Cat(version)}, {summary::kCall, kTagCall}}},
                 changes);
}

}  // namespace

bool IsReservedRef(const std::string& name) {
  return name.starts_with(kPatchBranch) || name == kThinnedTag;
}

TableStatePtr AsItWas(const TableState& base, const TableView& view) {
  MetadataUpdates updates;
  updates.SetSchema(base.metadata(), *view.schema, base.metadata().last_column_id);
  RestoreDefinitions(base.metadata(), *view.snapshot, updates);
  const auto is_later = [&](const Field& column) { return !view.schema->FindRoute(column.id); };
  if (base.key() && std::ranges::any_of(base.key()->fields, is_later))
    updates.SetProperty(property::kKeyFieldIds, std::nullopt);
  return base.With(updates)->WithCurrent(*view.snapshot);
}

int64_t AddCopy(Transaction& transaction, const TableState& base, const TableView& view,
                Changes copy, Changes& commit) {
  const Snapshot& original = *view.snapshot;
  // Each copy of one commit takes the next sequence number.
  const TableStatePtr so_far = base.With(commit.updates);
  const TableStatePtr then = AsItWas(*so_far, view);
  copy.operation = "overwrite";
  copy.summary[summary::kStandsFor] = Cat(PlaceOf(original));
  InheritStanding(*then, copy.summary);
  Snapshot snapshot =
      WriteSnapshot(*then, {original, original.id}, copy, transaction.files(), commit.named_files);
  // Some engines travel in time by the newest snapshot of any branch. A service takes the time of
  // the last snapshot that it is given for that of the commit.
  if (base.is_opened_by_path()) snapshot.timestamp_ms = original.timestamp_ms;
  for (const DataFilePtr& file : copy.files.added) commit.named_files.insert(file->path);
  commit.updates.AddSchema(so_far->metadata(), *view.schema, base.metadata().last_column_id);
  commit.updates.AddSnapshot(snapshot);
  return snapshot.id;
}

uint64_t Tag(TableHandle& table, const std::string& name, std::optional<uint64_t> version) {
  if (Trim(name).empty() || name == kMainBranch || IsReservedRef(name))
    throw InputError(Cat("'", name, "' cannot name a tag."));
  const TableStatePtr held = table.state();
  const uint64_t tagged = version.value_or(held->version());
  Transaction transaction(table, kTagCall);
  Runner runner(transaction);
  return transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    const TableStatePtr revived =
        tagged == held->version() ? WithThinnedState(transaction, *held) : nullptr;
    const TableView view = revived ? ViewOfVersion(*held, tagged) : ViewOfVersion(base, tagged);
    if (!view.snapshot)
      throw InputError(
          Cat("Version ", tagged, " has no snapshot to tag: no rows were written yet."));
    if (const auto ref = base.metadata().refs.find(name); ref != base.metadata().refs.end()) {
      if (Names(base, ref->second, view)) return std::nullopt;
      throw InputError(
          Cat("A tag or branch named '", name,
              "' exists, and names another state. Drop it first, or choose another name."));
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
    if (!refs.contains(name) || refs.at(name).is_branch || IsReservedRef(name)) {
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
