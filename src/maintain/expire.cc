#include "maintain/expire.h"

#include <algorithm>
#include <map>

#include "base/clock.h"
#include "base/progress.h"
#include "base/settings.h"
#include "catalog/kept_states.h"
#include "catalog/properties.h"
#include "catalog/side_files.h"
#include "commit/batch_log.h"
#include "commit/expired_records.h"
#include "commit/transaction.h"
#include "maintain/expiry_plan.h"
#include "maintain/reachable_files.h"
#include "patch/patch_set.h"
#include "storage/paths.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

// Reads each snapshot's files once, however many races the expiry loses.
class FileSurvey {
 public:
  // Throws if a snapshot that is to be kept cannot be read.
  void Add(const TableState& base, const Expiry& expiry) {
    kept_.Add(base, expiry.kept, OnUnreadable::kThrow);
    expired_.Add(base, expiry.expired, OnUnreadable::kSkip);
  }

  // Call it after the last attempt. `kept` are the table's snapshots by then.
  void Settle(const TableState& state, const std::vector<Snapshot>& kept) {
    const std::vector<int64_t> ids = IdsOf(kept);
    if (kept_.ids == std::set(ids.begin(), ids.end())) return;
    kept_ = {};
    kept_.Add(state, kept, OnUnreadable::kThrow);
  }

  const std::set<std::string>& expired() const { return expired_.paths; }

  // Files are compared and bounded by where they really are, so that no link misleads the cleanup.
  std::vector<std::string> Unused(const TableState& state, const std::set<std::string>& paths) {
    Storage& storage = state.storage();
    const std::string root = storage.Canonical(state.root());
    std::vector<std::string> unused;
    std::ranges::copy_if(paths, std::back_inserter(unused), [&](const std::string& path) {
      if (kept_.paths.contains(path)) return false;
      if (really_kept_.empty()) {
        for (const std::string& kept : kept_.paths) really_kept_.insert(storage.Canonical(kept));
      }
      const std::string real = storage.Canonical(path);
      return IsInside(real, root) && IsInside(storage.Canonical(ParentOf(path)) + "/file", root) &&
             !really_kept_.contains(real);
    });
    return unused;
  }

 private:
  struct Reach {
    std::set<int64_t> ids;
    std::set<std::string> paths;

    void Add(const TableState& state, std::vector<Snapshot> snapshots, OnUnreadable on_unreadable) {
      std::erase_if(snapshots, [&](const Snapshot& snapshot) { return ids.contains(snapshot.id); });
      paths.merge(ReachableFiles(state, snapshots, on_unreadable));
      for (const Snapshot& snapshot : snapshots) ids.insert(snapshot.id);
    }
  };

  Reach kept_;
  Reach expired_;
  std::set<std::string> really_kept_;
};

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

void DeleteFiles(Storage& storage, const std::vector<std::string>& paths, ExpireReport& report) {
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

// A limit that the user gives reclaims what it would if nothing had been thinned.
std::vector<ListedRecord> DueRecords(const TableState& base, const ExpireOptions& options,
                                     const Expiry& expiry) {
  std::vector<ListedRecord> records = ListExpiredRecords(base);
  if (records.empty()) return records;
  const bool keeps_few = options.keep_last && !expiry.expired.empty();
  const int64_t cutoff_ms =
      std::max(UnneededBeforeMs(base), options.older_than_ms.value_or(keeps_few ? INT64_MAX : 0));
  std::erase_if(records, [&](const ListedRecord& record) { return record.time_ms >= cutoff_ms; });
  return records;
}

// A record is a side file, so nothing in it is trusted.
void DeleteRecordedFiles(const TableState& state, const ListedRecord& record, FileSurvey& survey,
                         ExpireReport& report) {
  std::set<std::string> paths;
  for (const std::string& file : record.Read(state).files) {
    const std::string path = NormalizePath(Cat(state.root(), "/", file));
    if (HasEndingOfTableFile(path) && !IsInside(path, Cat(state.root(), "/", kSideFolder)))
      paths.insert(path);
  }
  DeleteFiles(state.storage(), survey.Unused(state, paths), report);
  if (!report.dry_run) state.storage().Delete(SidePath(state, record.name));
}

void PutOffDeleting(const TableState& committed, const Expiry& expiry,
                    const std::vector<std::string>& paths) {
  ExpiredRecord record{expiry.expired};
  const std::string root = committed.storage().Canonical(committed.root());
  for (const std::string& path : paths) {
    const std::string real = committed.storage().Canonical(ParentOf(path)) + "/" + BaseName(path);
    record.files.push_back(real.substr(root.size() + 1));
  }
  WriteExpiredRecord(committed, record);
}

}  // namespace

Changes ChangesOf(const TableState& base, const Expiry& expiry) {
  const TableMetadata& metadata = base.metadata();
  const std::vector<int64_t> ids = IdsOf(expiry.expired);
  const std::set<int64_t> expiring(ids.begin(), ids.end());
  Changes changes;
  BatchLog batches(metadata);
  batches.Expire(expiring, changes.updates);
  batches.Store(changes.updates);
  if (expiry.leaves_hole || HasFlushes(metadata) || metadata.Property(property::kKeptStates))
    RecordKeptStates(metadata, expiring, changes.updates);
  if (expiry.thins)
    changes.updates.SetProperty(property::kThinnedAt, std::to_string(base.version() + 1));
  for (const int64_t id : expiry.lone_patches) {
    const std::string name = Cat(kKeptPatchesPrefix, id);
    if (metadata.refs.contains(name)) continue;
    changes.updates.SetRef(name,
                           {.snapshot_id = id, .is_branch = false, .max_ref_age_ms = kForEverMs});
  }
  for (const std::string& name : expiry.expired_refs) changes.updates.RemoveRef(name);
  changes.updates.RemoveSnapshots(ids);
  const std::vector<int> schemas = UnusedSchemas(metadata, expiry.kept);
  if (!schemas.empty()) changes.updates.RemoveSchemas(schemas);
  return changes;
}

ExpireReport ExpireSnapshots(TableHandle& table, const ExpireOptions& options) {
  if (options.keep_last && *options.keep_last < 1) {
    throw InputError("keep_last must be at least 1: the current snapshot always stays.");
  }
  Transaction transaction(table);
  Expiry expiry;
  std::vector<ListedRecord> due;
  FileSurvey survey;
  const uint64_t version = transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    CheckMayDeleteFiles(base);
    expiry = {};
    due = {};
    if (KeepSnapshotsUntil(base.metadata())) {
      Warn(Cat("Nothing expires before ", *base.metadata().Property(property::kKeepSnapshotsUntil),
               ", so that the upgrade can be rolled back. ",
               "To expire sooner, remove the property ", property::kKeepSnapshotsUntil, "."));
      return std::nullopt;
    }
    expiry = PlanExpiry(base, options);
    due = DueRecords(base, options, expiry);
    if (!expiry.expired.empty() || !due.empty()) survey.Add(base, expiry);
    if (options.dry_run || (expiry.expired.empty() && expiry.expired_refs.empty()))
      return std::nullopt;
    return ChangesOf(base, expiry);
  });

  const TableState& base = transaction.base();
  const TableState& now = transaction.committed() ? *transaction.committed() : base;
  ExpireReport report{base.version(), version, options.dry_run};
  for (const Snapshot& snapshot : expiry.expired) {
    if (!IsPatchSnapshot(snapshot)) report.snapshots.push_back(snapshot.id);
  }
  if (!options.dry_run && !transaction.committed()) PruneMetadata(base);
  if (expiry.expired.empty() && due.empty()) return report;
  const Unattended uninterrupted;
  try {
    // A catalog service puts our commit on top of one that broke no requirement, such as a branch.
    survey.Settle(now, version > base.version() + 1 ? now.metadata().AllSnapshots() : expiry.kept);
    const auto unused =
        expiry.expired.empty() ? std::vector<std::string>() : survey.Unused(now, survey.expired());
    if (!expiry.thins) DeleteFiles(now.storage(), unused, report);
    if (expiry.thins && !unused.empty() && !options.dry_run) PutOffDeleting(now, expiry, unused);
    for (const ListedRecord& record : due) DeleteRecordedFiles(now, record, survey, report);
    if (!due.empty() && !options.dry_run) RemoveLapsedLeases(now);
  } catch (const Error& cause) {
    if (!transaction.committed()) throw;
    Warn(Cat("The snapshots have expired, but their files were left behind. ", cause.message()));
  }
  return report;
}

}  // namespace intarsia
