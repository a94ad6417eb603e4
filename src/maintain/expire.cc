#include "maintain/expire.h"

#include <algorithm>
#include <map>

#include "base/clock.h"
#include "base/settings.h"
#include "catalog/properties.h"
#include "commit/batch_log.h"
#include "commit/transaction.h"
#include "maintain/reachable_files.h"
#include "patch/patch_set.h"
#include "storage/paths.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

struct Expiry {
  std::vector<Snapshot> kept;
  std::vector<Snapshot> expired;
  std::vector<std::string> expired_refs;
};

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
  return times_ms;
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

  Expiry expiry;
  std::set<int64_t> kept;
  std::set<int64_t> on_a_branch;
  for (const auto& [name, ref] : metadata.refs) {
    const int64_t max_age_ms =
        ref.max_ref_age_ms.value_or(NumberProperty(metadata, property::kMaxRefAgeMs, INT64_MAX));
    if (name != kMainBranch && now_ms - by_id.at(ref.snapshot_id)->timestamp_ms > max_age_ms) {
      expiry.expired_refs.push_back(name);
      continue;
    }
    kept.insert(ref.snapshot_id);
    const int64_t branch_cutoff_ms =
        ref.max_snapshot_age_ms ? now_ms - *ref.max_snapshot_age_ms : cutoff_ms;
    std::optional<int64_t> id = ref.snapshot_id;
    for (int64_t depth = 0; ref.is_branch && id && by_id.contains(*id) && depth < std::ssize(all);
         ++depth) {
      const Snapshot& snapshot = *by_id.at(*id);
      on_a_branch.insert(snapshot.id);
      if (depth < ref.min_snapshots_to_keep.value_or(keep_last) ||
          time_of(snapshot) >= branch_cutoff_ms) {
        kept.insert(snapshot.id);
      }
      id = snapshot.parent_id;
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

std::vector<int64_t> IdsOf(const std::vector<Snapshot>& snapshots) {
  std::vector<int64_t> ids;
  for (const Snapshot& snapshot : snapshots) ids.push_back(snapshot.id);
  return ids;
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
    if (metadata.refs.contains(kPatchBranch) &&
        std::ranges::count(expiry.expired_refs, kPatchBranch) == 0)
      expiry.expired_refs.emplace_back(kPatchBranch);
    return;
  }
  MetadataUpdates removal;
  removal.RemoveSnapshots(IdsOf(expiry.expired));
  const TableMetadata pruned = removal.ApplyTo(metadata);

  const auto head = metadata.refs.find(kPatchBranch);
  int64_t oldest_needed = head == metadata.refs.end()
                              ? INT64_MAX
                              : metadata.FindSnapshot(head->second.snapshot_id)->sequence_number;
  std::set<int64_t> ancestors;
  for (const Snapshot& state : expiry.kept) {
    // A state that has lost its patches must not stop the expiry of others, or its own later.
    if (IsPatchSnapshot(state) || HasLostPatches(base, state)) continue;
    const auto patches = PatchSnapshotOf(base, state);
    if (patches) oldest_needed = std::min(oldest_needed, patches->sequence_number);
    // Another engine's snapshot keeps its line to ours if it would otherwise inherit other patches.
    if (!HasLostPatches(pruned, state)) {
      const auto then = PatchSnapshotOf(pruned, state);
      if (HasLivePatches(patches) ? then && then->id == patches->id : !HasLivePatches(then))
        continue;
    }
    for (auto next = metadata.FindSnapshot(state.parent_id);
         next && ancestors.insert(next->id).second;) {
      if (const auto its =
              HasLostPatches(base, *next) ? std::nullopt : PatchSnapshotOf(base, *next))
        oldest_needed = std::min(oldest_needed, its->sequence_number);
      next = next->summary.contains(summary::kVersion) ? std::nullopt
                                                       : metadata.FindSnapshot(next->parent_id);
    }
  }
  MoveIf(expiry.expired, expiry.kept,
         [&](const Snapshot& snapshot) { return ancestors.contains(snapshot.id); });
  // Only the oldest go: other engines' expiry would take what lies behind a hole in the branch.
  MoveIf(expiry.kept, expiry.expired, [&](const Snapshot& snapshot) {
    return IsPatchSnapshot(snapshot) && snapshot.sequence_number < oldest_needed;
  });
}

// Files are compared and bounded by where they really are, so that no link misleads the cleanup.
std::vector<std::string> FilesToDelete(const TableState& state, const Expiry& expiry) {
  std::set<std::string> kept = ReachableFiles(state, expiry.kept, OnUnreadable::kThrow);
  std::set<std::string> expired = ReachableFiles(state, expiry.expired, OnUnreadable::kSkip);

  std::erase_if(expired, [&](const std::string& path) { return kept.contains(path); });
  if (expired.empty()) return {};

  Storage& storage = state.storage();
  std::set<std::string> really_kept;
  for (const std::string& path : kept) really_kept.insert(storage.Canonical(path));
  const std::string root = storage.Canonical(state.root());
  std::vector<std::string> doomed;
  std::ranges::copy_if(expired, std::back_inserter(doomed), [&](const std::string& path) {
    const std::string real = storage.Canonical(path);
    return IsInside(real, root) && IsInside(storage.Canonical(ParentOf(path)) + "/file", root) &&
           !really_kept.contains(real);
  });
  return doomed;
}

// A dropped column lives on only in old schemas, and old specs and equality deletes may need it.
std::vector<int> UnusedSchemas(const TableMetadata& metadata, const std::vector<Snapshot>& kept) {
  std::set<int> current_ids;
  VisitFields(metadata.schema->fields(), [&](const Field& field) { current_ids.insert(field.id); });
  const bool may_need_dropped = metadata.specs.size() > 1 || metadata.sort_orders.size() > 2 ||
                                std::ranges::any_of(kept, [](const Snapshot& s) {
                                  return s.SummaryNumber("total-delete-files") != 0;
                                });
  std::vector<int> unused;
  for (const MetadataItem& item : metadata.schemas) {
    const auto id = static_cast<int>(item.id);
    // The highest id stays, so that none is used again.
    if (id == metadata.schema->id() ||
        id == std::ranges::max(metadata.schemas, {}, &MetadataItem::id).id ||
        std::ranges::any_of(kept,
                            [&](const Snapshot& s) { return s.schema_id.value_or(id) == id; })) {
      continue;
    }
    bool has_dropped = false;
    if (may_need_dropped) {
      VisitFields(metadata.FindSchema(id)->fields(), [&](const Field& field) {
        has_dropped = has_dropped || !current_ids.contains(field.id);
      });
    }
    if (!has_dropped) unused.push_back(id);
  }
  return unused;
}

Changes Prune(const TableMetadata& metadata, const Expiry& expiry) {
  const std::vector<int64_t> ids = IdsOf(expiry.expired);
  Changes changes;
  BatchLog batches(metadata);
  batches.Expire({ids.begin(), ids.end()}, changes.updates);
  batches.Store(changes.updates);
  for (const std::string& name : expiry.expired_refs) changes.updates.RemoveRef(name);
  changes.updates.RemoveSnapshots(ids);
  const std::vector<int> schemas = UnusedSchemas(metadata, expiry.kept);
  if (!schemas.empty()) changes.updates.RemoveSchemas(schemas);
  return changes;
}

// A catalog service puts our commit on top of one that broke no requirement, such as a new branch.
void SpareFilesOfRivals(const TableState& now, ExpireReport& report) {
  try {
    const auto used = ReachableFiles(now, now.metadata().AllSnapshots(), OnUnreadable::kThrow);
    std::erase_if(report.files, [&](const std::string& path) { return used.contains(path); });
  } catch (const Error& cause) {
    report.files.clear();
    Warn(Cat("The snapshots have expired, but their files were left behind. ", cause.message()));
  }
}

void DeleteFiles(Storage& storage, ExpireReport& report) {
  const std::vector<std::string> paths = std::exchange(report.files, {});
  std::vector<std::optional<FileStatus>> deleted(paths.size());
  std::vector<std::string> failures(paths.size());
  const auto remove = [&](size_t i) {
    try {
      const auto status = storage.Stat(paths[i]);
      if (status && !report.dry_run) storage.Delete(paths[i]);
      deleted[i] = status;
    } catch (const StorageError& cause) {
      failures[i] = cause.what();
    }
  };
  if (storage.traits().has_round_trips) {
    ConcurrentFor(paths.size(), remove);
  } else {
    for (size_t i = 0; i < paths.size(); ++i) remove(i);
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!failures[i].empty())
      Warn(Cat("The snapshots have expired, but a file was left behind. ", failures[i]));
    if (deleted[i]) report.files.push_back(paths[i]);
    report.file_size_bytes += deleted[i].value_or(FileStatus()).size_bytes;
  }
}

}  // namespace

ExpireReport ExpireSnapshots(TableHandle& table, const ExpireOptions& options) {
  if (options.keep_last && *options.keep_last < 1) {
    throw InputError("keep_last must be at least 1: the current snapshot always stays.");
  }
  Transaction transaction(table);
  ExpireReport report;
  const uint64_t version = transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    CheckMayDeleteFiles(base);
    if (KeepSnapshotsUntil(base.metadata())) {
      report = {.starting_version = base.version(), .dry_run = options.dry_run};
      Warn(Cat("Nothing expires before ", *base.metadata().Property(property::kKeepSnapshotsUntil),
               ", so that the upgrade can be rolled back. ",
               "To expire sooner, remove the property ", property::kKeepSnapshotsUntil, "."));
      return std::nullopt;
    }
    Expiry expiry = ChooseSnapshots(base.metadata(), options);
    SettlePatches(base, expiry);
    report = {.starting_version = base.version(), .dry_run = options.dry_run};
    for (const Snapshot& snapshot : expiry.expired) {
      if (!IsPatchSnapshot(snapshot)) report.snapshots.push_back(snapshot.id);
    }
    if (!expiry.expired.empty()) report.files = FilesToDelete(base, expiry);
    if (options.dry_run || (expiry.expired.empty() && expiry.expired_refs.empty()))
      return std::nullopt;
    return Prune(base.metadata(), expiry);
  });
  report.committed_version = version;
  if (version > transaction.base().version() + 1)
    SpareFilesOfRivals(*transaction.committed(), report);
  DeleteFiles(transaction.base().storage(), report);
  return report;
}

}  // namespace intarsia
