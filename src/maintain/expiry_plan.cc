#include "maintain/expiry_plan.h"

#include <map>
#include <set>

#include "base/calendar.h"
#include "base/clock.h"
#include "catalog/kept_states.h"
#include "catalog/properties.h"
#include "derive/standing.h"
#include "patch/patch_set.h"

namespace intarsia {
namespace {

// When each snapshot last stopped being current, or was made, if that is all that is known.
std::map<int64_t, int64_t> LastCurrentTimes(const TableMetadata& metadata,
                                            const std::vector<Snapshot>& all) {
  std::map<int64_t, int64_t> times_ms;
  const auto note = [&](std::optional<int64_t> id, int64_t time_ms) {
    if (id) times_ms[*id] = std::max(times_ms[*id], time_ms);
  };
  for (const Snapshot& snapshot : all) {
    note(snapshot.id, snapshot.timestamp_ms);
    note(snapshot.parent_id, snapshot.timestamp_ms);
  }
  const MetadataItems& log = metadata.snapshot_log;
  for (size_t i = 1; i < log.size(); ++i)
    note(log[i - 1].text.IntegerMember("snapshot-id"), log[i].id);
  for (const KeptState& state : KeptStates(metadata)) note(state.snapshot_id, state.until_ms);
  return times_ms;
}

// Whether a state may expire before its age. `next` is the snapshot that followed it on main. A
// commit with no snapshot can be found only through the one after it.
bool MayBeThinned(const Snapshot& state, const Snapshot& next) {
  constexpr int64_t kHourMs = 3'600'000;
  return state.summary.contains(summary::kRoutine) && next.summary.contains(summary::kRoutine) &&
         !next.summary.contains(summary::kFollowsChange) &&
         !state.summary.contains(summary::kFollowsChange) &&
         state.timestamp_ms / kHourMs == next.timestamp_ms / kHourMs;
}

// For each state that thinning has left without a parent, the kept one before it.
std::map<int64_t, int64_t> StatesAcrossHoles(const TableMetadata& metadata) {
  std::map<int64_t, int64_t> earlier;
  std::optional<int64_t> last;
  for (const KeptState& state : KeptStates(metadata)) {
    if (last) earlier.try_emplace(state.snapshot_id, *last);
    last = state.snapshot_id;
  }
  if (last && !metadata.snapshot_log.empty())
    earlier.try_emplace(metadata.snapshot_log[0].text.IntegerMember("snapshot-id").value_or(0),
                        *last);
  return earlier;
}

// The specification's retention policy. The caller's limits stand in for the table's defaults.
Expiry ChooseSnapshots(const TableMetadata& metadata, const ExpireOptions& options) {
  constexpr int64_t kFiveDaysMs = 5 * kSecondsPerDay * 1000;
  const int64_t now_ms = NowMs();
  const bool by_table = !options.older_than_ms && !options.keep_last;
  const int64_t cutoff_ms =
      by_table ? now_ms - NumberProperty(metadata, property::kMaxSnapshotAgeMs, kFiveDaysMs) + 1
               : options.older_than_ms.value_or(INT64_MAX);
  const int64_t keep_last =
      options.keep_last.value_or(NumberProperty(metadata, property::kMinSnapshotsToKeep, 1));

  const std::vector<Snapshot> all = metadata.AllSnapshots();
  std::map<int64_t, const Snapshot*> by_id;
  for (const Snapshot& snapshot : all) by_id[snapshot.id] = &snapshot;
  // A state that was current a moment ago may have readers, and is what an undo goes back to.
  const auto last_current_ms = LastCurrentTimes(metadata, all);
  const auto time_of = [&](const Snapshot& snapshot) {
    return options.older_than_ms ? snapshot.timestamp_ms : last_current_ms.at(snapshot.id);
  };

  const auto across_holes = StatesAcrossHoles(metadata);
  Expiry expiry{.thins = by_table && ThinsHistory(metadata)};
  std::set<int64_t> kept;
  std::set<int64_t> on_a_branch;
  for (const auto& [name, ref] : metadata.refs) {
    if (name == kThinnedTag) continue;
    const int64_t max_age_ms =
        ref.max_ref_age_ms.value_or(NumberProperty(metadata, property::kMaxRefAgeMs, INT64_MAX));
    if (name != kMainBranch && now_ms - by_id.at(ref.snapshot_id)->timestamp_ms > max_age_ms) {
      expiry.expired_refs.push_back(name);
      continue;
    }
    kept.insert(ref.snapshot_id);
    const int64_t branch_cutoff_ms =
        ref.max_snapshot_age_ms ? now_ms - *ref.max_snapshot_age_ms : cutoff_ms;
    const Snapshot* next = nullptr;  // The child of the snapshot that is looked at.
    std::optional<int64_t> id = ref.snapshot_id;
    for (int64_t depth = 0; ref.is_branch && id && by_id.contains(*id) && depth < std::ssize(all);
         ++depth) {
      const Snapshot& snapshot = *by_id.at(*id);
      on_a_branch.insert(snapshot.id);
      const bool is_thinned = expiry.thins && name == kMainBranch && depth >= unthinned_states &&
                              next != nullptr && MayBeThinned(snapshot, *next);
      if (depth < ref.min_snapshots_to_keep.value_or(keep_last) ||
          (time_of(snapshot) >= branch_cutoff_ms && !is_thinned)) {
        kept.insert(snapshot.id);
      }
      id = snapshot.parent_id;
      next = id && by_id.contains(*id) ? &snapshot : nullptr;
      if (next == nullptr && across_holes.contains(snapshot.id)) id = across_holes.at(snapshot.id);
    }
  }
  for (const Snapshot& snapshot : all) {
    // One that was staged or rolled back belongs to no branch, and goes by its age alone.
    const bool is_young_orphan =
        !on_a_branch.contains(snapshot.id) && time_of(snapshot) >= cutoff_ms;
    (kept.contains(snapshot.id) || is_young_orphan ? expiry.kept : expiry.expired)
        .push_back(snapshot);
  }
  return expiry;
}

void MoveIf(std::vector<Snapshot>& from, std::vector<Snapshot>& to,
            const std::function<bool(const Snapshot&)>& test) {
  const auto moved = std::ranges::stable_partition(from, std::not_fn(test));
  std::ranges::move(moved, std::back_inserter(to));
  from.erase(moved.begin(), moved.end());
}

// One state with patches may stay for days, and must not keep those of every flush since.
void ThinPatches(const TableMetadata& metadata, const std::set<int64_t>& needed, Expiry& expiry) {
  std::map<int64_t, const Snapshot*> kept;
  for (const Snapshot& snapshot : expiry.kept) kept[snapshot.id] = &snapshot;
  int64_t unbroken_from = INT64_MAX;
  for (auto id = metadata.current_snapshot_id(); id && kept.contains(*id);) {
    const Snapshot& state = *kept.extract(*id).mapped();
    unbroken_from = state.sequence_number;
    id = state.parent_id;
  }
  MoveIf(expiry.kept, expiry.expired, [&](const Snapshot& snapshot) {
    if (!IsPatchSnapshot(snapshot) || snapshot.sequence_number >= unbroken_from) return false;
    return !needed.contains(snapshot.id);
  });
  for (const Snapshot& snapshot : expiry.kept) {
    if (IsPatchSnapshot(snapshot) && snapshot.sequence_number < unbroken_from)
      expiry.lone_patches.push_back(snapshot.id);
  }
}

// A state is its main snapshot and its patches, which stay or go together.
void SettlePatches(const TableState& base, Expiry& expiry) {
  const TableMetadata& metadata = base.metadata();
  MoveIf(expiry.expired, expiry.kept, IsPatchSnapshot);
  if (std::ranges::none_of(expiry.kept, IsPatchSnapshot)) return;
  // The branch is also how a state knows that its patches are lost.
  const auto needs_branch = [&](const Snapshot& state) {
    return !IsPatchSnapshot(state) &&
           (HasLostPatches(base, state) || HasLivePatches(PatchSnapshotOf(base, state)));
  };
  if (std::ranges::none_of(expiry.kept, needs_branch)) {
    MoveIf(expiry.kept, expiry.expired, IsPatchSnapshot);
    return;
  }
  MetadataUpdates removal;
  removal.RemoveSnapshots(IdsOf(expiry.expired));
  const TableMetadata pruned = removal.ApplyTo(metadata);

  std::set<int64_t> needed;
  int64_t oldest_needed = INT64_MAX;
  const auto need = [&](const std::optional<Snapshot>& patches) {
    if (!patches) return;
    needed.insert(patches->id);
    oldest_needed = std::min(oldest_needed, patches->sequence_number);
  };
  if (const auto head = metadata.refs.find(kPatchBranch); head != metadata.refs.end())
    need(metadata.FindSnapshot(head->second.snapshot_id));
  std::set<int64_t> ancestors;
  for (const Snapshot& state : expiry.kept) {
    // A state that has lost its patches must not stop the expiry of others, or its own later.
    if (IsPatchSnapshot(state) || HasLostPatches(base, state)) continue;
    const auto patches = PatchSnapshotOf(base, state);
    need(patches);
    // Another engine's snapshot keeps its line to ours if it would otherwise inherit other patches.
    if (!HasLostPatches(pruned, state)) {
      const auto then = PatchSnapshotOf(pruned, state);
      if (HasLivePatches(patches) ? then && then->id == patches->id : !HasLivePatches(then))
        continue;
    }
    for (auto next = metadata.FindSnapshot(state.parent_id);
         next && ancestors.insert(next->id).second;) {
      if (!HasLostPatches(base, *next)) need(PatchSnapshotOf(base, *next));
      next = next->summary.contains(summary::kVersion) ? std::nullopt
                                                       : metadata.FindSnapshot(next->parent_id);
    }
  }
  MoveIf(expiry.expired, expiry.kept,
         [&](const Snapshot& snapshot) { return ancestors.contains(snapshot.id); });
  // The oldest go first: other engines' expiry takes what lies behind a hole, unless it has a tag.
  MoveIf(expiry.kept, expiry.expired, [&](const Snapshot& snapshot) {
    return IsPatchSnapshot(snapshot) && snapshot.sequence_number < oldest_needed;
  });
  if (expiry.thins) ThinPatches(metadata, needed, expiry);
}

void ExpireOurRefs(const TableMetadata& metadata, Expiry& expiry) {
  const std::vector<int64_t> ids = IdsOf(expiry.expired);
  for (const auto& [name, ref] : metadata.refs) {
    const bool is_ours = name == kPatchBranch || name.starts_with(kKeptPatchesPrefix);
    if (is_ours && std::ranges::count(ids, ref.snapshot_id) > 0 &&
        std::ranges::count(expiry.expired_refs, name) == 0)
      expiry.expired_refs.push_back(name);
  }
}

}  // namespace

Expiry PlanExpiry(const TableState& base, const ExpireOptions& options) {
  Expiry expiry = ChooseSnapshots(base.metadata(), options);
  const std::set<int64_t> needed = SnapshotsThatRepairNeeds(base);
  MoveIf(expiry.expired, expiry.kept,
         [&](const Snapshot& state) { return needed.contains(state.id); });
  SettlePatches(base, expiry);
  ExpireOurRefs(base.metadata(), expiry);
  return expiry;
}

Expiry PlanExpiryBetween(const TableState& base, int64_t first, int64_t last) {
  Expiry expiry{.kept = base.metadata().AllSnapshots(), .leaves_hole = true};
  std::set<int64_t> needed;
  for (const auto& [name, ref] : base.metadata().refs) needed.insert(ref.snapshot_id);
  for (const Snapshot& state : expiry.kept) {
    if (state.sequence_number >= first || IsPatchSnapshot(state) || HasLostPatches(base, state))
      continue;
    if (const auto patches = PatchSnapshotOf(base, state)) needed.insert(patches->id);
  }
  MoveIf(expiry.kept, expiry.expired, [&](const Snapshot& snapshot) {
    if (snapshot.sequence_number >= first) return snapshot.sequence_number <= last;
    return IsPatchSnapshot(snapshot) && !needed.contains(snapshot.id);
  });
  for (const Snapshot& snapshot : expiry.kept) {
    if (IsPatchSnapshot(snapshot) && snapshot.sequence_number < first)
      expiry.lone_patches.push_back(snapshot.id);
  }
  ExpireOurRefs(base.metadata(), expiry);
  return expiry;
}

std::vector<int64_t> IdsOf(const std::vector<Snapshot>& snapshots) {
  std::vector<int64_t> ids;
  for (const Snapshot& snapshot : snapshots) ids.push_back(snapshot.id);
  return ids;
}

}  // namespace intarsia
