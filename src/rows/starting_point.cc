#include "rows/starting_point.h"

#include <map>

#include "base/text.h"
#include "catalog/properties.h"
#include "commit/expired_records.h"
#include "scan/time_travel.h"

namespace intarsia {
namespace {

using SnapshotsById = std::map<int64_t, Snapshot>;

// A version that added no snapshot had the parent of the next one.
const Snapshot* SnapshotOfVersion(const SnapshotsById& snapshots, int64_t version) {
  for (const auto& [id, snapshot] : snapshots) {
    const int64_t own = snapshot.SummaryNumber(summary::kVersion).value_or(0);
    if (own == version) return &snapshot;
    const auto parent = snapshots.find(snapshot.parent_id.value_or(0));
    if (own > version && snapshot.summary.contains(summary::kSchemaBefore) &&
        parent != snapshots.end() &&
        parent->second.SummaryNumber(summary::kVersion).value_or(own - 2) < version)
      return &parent->second;
  }
  return nullptr;
}

std::optional<StartingPoint> FindAmong(const TableState& base, const SnapshotsById& snapshots,
                                       uint64_t version) {
  const Snapshot* state = SnapshotOfVersion(snapshots, static_cast<int64_t>(version));
  if (state == nullptr) return std::nullopt;
  MetadataUpdates updates;
  for (const int64_t id : {state->id, state->SummaryNumber(summary::kPatchSnapshot).value_or(0)}) {
    if (id == 0 || FindItem(base.metadata().snapshots, id) != nullptr) continue;
    if (!snapshots.contains(id)) return std::nullopt;
    updates.AddSnapshot(snapshots.at(id));
  }
  return StartingPoint{base.With(updates), *state};
}

std::optional<StartingPoint> FindUnlisted(const TableState& base, const TableStatePtr& held,
                                          uint64_t version) {
  if (held->version() == version) return StartingPoint{held, held->current_snapshot()};
  if (auto stored = base.catalog().LoadVersion(base.stored(), version)) {
    const TableStatePtr then = base.At(*std::move(stored));
    return StartingPoint{then, then->current_snapshot()};
  }
  SnapshotsById snapshots;
  for (const Snapshot& snapshot : base.metadata().AllSnapshots()) snapshots[snapshot.id] = snapshot;
  auto found = FindAmong(base, snapshots, version);
  for (const ListedRecord& record : ListExpiredRecords(base)) {
    if (found || record.version <= version) continue;
    for (const Snapshot& snapshot : record.Read(base).snapshots) snapshots[snapshot.id] = snapshot;
    found = FindAmong(base, snapshots, version);
  }
  return found;
}

}  // namespace

std::optional<StartingPoint> FindStartingPoint(const Transaction& transaction,
                                               const TableStatePtr& held, uint64_t version) {
  const TableStatePtr& base = transaction.shared_base();
  if (version > base->version()) {
    throw ConflictError(Cat("The update cannot be rebased from version ", version,
                            ", which does not exist; the table is at version ", base->version(),
                            ". Nothing was changed."),
                        version, base->version());
  }
  try {
    return StartingPoint{base, ViewOfVersion(*base, version).snapshot};
  } catch (const InputError&) {
    auto found = FindUnlisted(*base, held, version);
    if (!found || !found->snapshot) return found;
    if (HasFlushes(base->metadata())) transaction.lease().TakeNow();
    return base->storage().Stat(base->Resolve(found->snapshot->manifest_list)) ? found
                                                                               : std::nullopt;
  }
}

ConflictError CannotRebase(uint64_t from, const TableState& now, const std::string& cause) {
  return {Cat("The update cannot be rebased from version ", from, " to ", now.version(), ": ",
              cause, ". Nothing was changed. Start again from ", Call("refresh"),
              ", and compute the values anew."),
          from, now.version()};
}

}  // namespace intarsia
