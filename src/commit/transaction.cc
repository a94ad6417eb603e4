#include "commit/transaction.h"

#include <chrono>

#include "base/clock.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/settings.h"
#include "catalog/format_gate.h"
#include "catalog/metadata_folder.h"
#include "catalog/outcomes.h"
#include "catalog/properties.h"
#include "catalog/rival_catalog.h"
#include "commit/batch_log.h"
#include "commit/overtaking.h"
#include "commit/patch_branch.h"
#include "commit/routine.h"
#include "commit/snapshot_writer.h"
#include "derive/standing.h"
#include "index/head.h"
#include "index/last_values.h"
#include "patch/ancestry.h"
#include "patch/patch_set.h"
#include "storage/folder_lock.h"
#include "storage/paths.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

using Clock = std::chrono::steady_clock;

void RequireVersion(uint64_t found, uint64_t expected) {
  if (found != expected) ThrowOtherVersion(expected, found);
}

// The newest version. On an object store, what a commit needs is fetched in the same round trips.
TableStatePtr NewestToWrite(const TableState& held) {
  TableStatePtr newest;
  const auto prefetch = [&](const char* branch) {
    return [&held, branch] {
      const auto ref = held.metadata().refs.find(branch);
      if (held.storage().traits().has_round_trips && ref != held.metadata().refs.end())
        held.PrefetchManifests(held.metadata().FindSnapshot(ref->second.snapshot_id));
    };
  };
  InOneRoundTrip(held.storage(), {[&] { newest = held.Newest(); },
                                  [&] { held.catalog().CheckCanCommit(held.stored()); },
                                  prefetch(kMainBranch), prefetch(kPatchBranch)});
  return newest;
}

TableStatePtr StartingState(const TableHandle& handle, std::optional<uint64_t> expected_version) {
  const TableStatePtr held = handle.state();
  if (held->version() == 0) {
    throw UnsupportedError(
        Cat("The table was opened from ", held->stored().metadata_location,
            ", which has no version in its name or lies outside the table, so it is "
            "read-only. Open the table's folder to write."));
  }
  if (expected_version) RequireVersion(held->version(), *expected_version);
  TableStatePtr newest = NewestToWrite(*held);
  if (expected_version) RequireVersion(newest->version(), *expected_version);
  return newest;
}

// Random, so that rivals fall out of step; short, so that a writer who waits is not starved.
void BackOff(int attempt) {
  const int64_t limit_us = int64_t{2000} << std::min(attempt, 6);
  CurrentClockAndRandom().Sleep(RandomPositiveLong() % limit_us);
  CheckInterrupt();
}

// The commit has landed, so nothing here may fail it or be interrupted; a stale index is ignored.
void AdvanceIndexes(const TableState& base, const TableStatePtr& now, const Changes& changes) {
  // A catalog service may hand back a version that has others' commits too.
  if (!KeepsIndexes(*now) || now->version() != base.version() + 1) return;
  const Unattended uninterrupted;
  try {
    const bool appends = changes.operation == "append";
    const bool keeps_files = changes.operation.empty() && !changes.restored && !changes.replacement;
    InOneRoundTrip(base.storage(), {[&] {
                                      if (appends && changes.newest_rows)
                                        ExtendLastValues(base, now, *changes.newest_rows);
                                    },
                                    [&] {
                                      AdvanceHead(
                                          base, *now,
                                          appends || keeps_files ? &changes.files.added : nullptr);
                                    }});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

// A vacuum with a short cutoff can take the files of a long write for litter.
[[noreturn]] void ThrowDeletedEarly(const TableState& base, const std::string& path) {
  base.Newest();  // Throws the better error if the whole table is gone.
  throw StorageError(Cat("The file ", path,
                         " was deleted before it could be committed, perhaps by a vacuum or an "
                         "erase. Nothing was changed."),
                     path);
}

void RequirePresent(const TableState& base, const std::set<std::string>& paths) {
  const std::vector<std::string> list(paths.begin(), paths.end());
  ForEachRequest(base.storage(), list.size(), [&](size_t i) {
    if (base.storage().Stat(base.Resolve(list[i]))) return;
    // The next attempt may have no need of it.
    RequireVersion(base.Newest()->version(), base.version());
    ThrowDeletedEarly(base, list[i]);
  });
}

}  // namespace

Transaction::Transaction(TableHandle& handle, Options options)
    : handle_(handle),
      options_(options),
      base_(StartingState(handle, options.expected_version)),
      files_(base_) {
  CheckWritable();
}

void Transaction::CheckWritable() const {
  CheckFormatIsWritable(base_->metadata());
  if (base_->is_moved() && !options_.allow_moved) {
    throw UnsupportedError(Cat("The table at ", base_->root(), " was copied or moved from ",
                               base_->metadata().location, ". Run ", Call("relocate"),
                               " to make it a table of its own before writing to it."));
  }
  if (base_->stored().other_catalog && !options_.adopts && !base_->is_moved())
    ThrowOwnedByCatalog(base_->root());
  if (base_->metadata().format_version < 2 && !options_.allow_format_1) {
    throw UnsupportedError(Cat(
        "Tables of Iceberg format version 1 can be read but not written. Upgrade this one with ",
        Call("set_properties", "", "{'format-version': '2'}"), "."));
  }
}

void Transaction::CatchUp() {
  base_ = base_->Newest();
  CheckWritable();
}

void Transaction::ConfirmUnchanged() const {
  RequireVersion(base_->Newest()->version(), base_->version());
}

uint64_t Transaction::Commit(Changes changes) {
  return Commit([&] { return std::optional(std::move(changes)); }, 0);
}

uint64_t Transaction::Commit(const Prepare& prepare, std::optional<int> retries) {
  if (options_.expected_version) retries = 0;
  std::optional<Clock::time_point> deadline;
  const auto may_retry = [&](int attempt) {
    if (!deadline) deadline = Clock::now() + std::chrono::minutes(1);
    // Redoing a file can itself take the minute.
    return retries ? attempt < *retries : attempt < 4 || Clock::now() <= *deadline;
  };
  const TableStatePtr first = base_;
  for (int attempt = 0;; ++attempt) {
    std::optional<Changes> changes;
    try {
      changes = prepare();
      if (!changes) {
        turn_.Release();
        return CommitNothing();
      }
      committed_ = base_->At(Attempt(*changes, /*may_wait=*/retries != 0));
      handle_.Advance(committed_);
      turn_.Release();
      AdvanceIndexes(*base_, committed_, *changes);
      PruneMetadata(*committed_);
      return committed_->version();
    } catch (const ConflictError& lost) {
      // One from `prepare` is a real clash.
      if (!changes || retries == 0) throw;
      if (!may_retry(attempt)) throw GivingUp(lost, attempt + 1);
    } catch (const CorruptTableError& error) {
      if (files_.Has(error.path()) && !base_->storage().Stat(base_->Resolve(error.path())))
        ThrowDeletedEarly(*base_, error.path());
      if (!OvertakenBy(*base_, error) || !may_retry(attempt)) {
        ThrowIfOvertaken(*first, error);
        throw;
      }
    }
    // A holder of the turn that loses has met another holder, or a writer out of patience.
    BackOff(turn_.is_held() ? std::min(attempt, 3) : attempt);
    if (attempt > 0) turn_.Take(*base_);
    CatchUp();
  }
}

ConflictError Transaction::GivingUp(const ConflictError& last, int attempts) const {
  std::string winner;
  BestEffort([&] {
    auto snapshot = base_->Newest()->current_snapshot();
    if (!snapshot || snapshot->id == base_->metadata().current_snapshot_id()) return;
    winner = Cat(" The winner was a commit of the kind '", snapshot->summary["operation"], "', by ",
                 IsOurs(*snapshot) ? "Intarsia" : "another engine, which waits for nobody", ".");
  });
  return {
      Cat("The call gave up after ", attempts, " tries, each of which lost a race.", winner,
          " Run it again, or pause the other writer. The last try ended thus: ", last.message()),
      last.expected(), last.found()};
}

uint64_t Transaction::CommitNothing() const {
  SyncVersion(*base_);
  return base_->version();
}

// Stores the last files on an object store, and in the same round trip looks for a rival. Returns
// whether there was none a moment ago; if there was one, the catalog's own look will say so.
bool Transaction::UploadAndConfirm(const std::set<std::string>& named, bool may_wait) {
  const auto start = Clock::now();
  const bool are_unsent = files_.AreUnsent(named);
  bool is_newest = true;
  const auto confirm = [&] {
    try {
      base_->catalog().ConfirmNewest(base_->stored());
    } catch (const ConflictError&) {
      is_newest = false;
    }
  };
  bool must_wait = false;
  InOneRoundTrip(base_->storage(), {confirm, [&] { files_.Sync(); },
                                    [&] { must_wait = may_wait && turn_.IsAnothers(*base_); }});
  if (must_wait) turn_.Wait(*base_);
  if (!are_unsent) RequirePresent(*base_, named);
  return is_newest && !must_wait && Clock::now() - start < std::chrono::seconds(5);
}

// Adds the updates that make a new snapshot, or a restored one, current.
void Transaction::MoveMain(Changes& changes, std::set<std::string>& written) {
  const TableMetadata& metadata = base_->metadata();
  std::optional<BatchLog> batches;
  if (changes.restored || changes.batch_rows_hash) batches.emplace(metadata);
  if (changes.restored) batches->RollBackTo(*changes.restored);

  const bool adds_snapshot = !changes.operation.empty();
  if (!changes.restored) NoteCommitsBetween(*base_, changes.summary);
  const TableStatePtr from = adds_snapshot && changes.restored
                                 ? base_->WithCurrent(*std::exchange(changes.restored, {}))
                                 : base_;
  RecordPatches(*from, changes, files_, written);
  if (adds_snapshot) InheritStanding(*from, changes.summary);
  changes.summary[summary::kVersion] = std::to_string(base_->version() + 1);
  if (options_.call != nullptr) changes.summary[summary::kCall] = options_.call;
  const Lineage lineage{from->current_snapshot(), from->metadata().current_snapshot_id()};
  const Snapshot snapshot = adds_snapshot ? WriteSnapshot(*from, lineage, changes, files_, written)
                                          : changes.restored.value();
  if (adds_snapshot) changes.updates.AddSnapshot(snapshot);

  const auto main = metadata.refs.find(kMainBranch);
  SnapshotRef ref = main != metadata.refs.end() ? main->second : SnapshotRef();
  ref.snapshot_id = snapshot.id;
  changes.updates.SetRef(kMainBranch, ref);
  if (changes.tag) changes.updates.SetRef(*changes.tag, {snapshot.id, /*is_branch=*/false});
  if (changes.batch_rows_hash) batches->Add(snapshot, *changes.batch_rows_hash);
  if (batches) batches->Store(changes.updates);
}

StoredTable Transaction::Attempt(Changes changes, bool may_wait) {
  const StoredTable& base = base_->stored();
  std::set<std::string> manifests = changes.named_files;
  if (!changes.operation.empty() || changes.restored) MoveMain(changes, manifests);
  std::set<std::string> named = manifests;
  for (const DataFilePtr& file : changes.files.added) named.insert(file->path);
  for (const DataFilePtr& file : changes.files.added_patches) named.insert(file->path);
  CommitRequest request = changes.updates.ToRequest(*base.metadata);
  std::unique_ptr<FolderLock> lock;
  if (base_->storage().traits().lacks_locks) {
    request.base_is_confirmed = UploadAndConfirm(named, may_wait);
  } else {
    files_.Sync();
    if (may_wait && turn_.IsAnothers(*base_)) turn_.Wait(*base_);
    // Vacuum and drop delete files only while they hold this lock alone.
    lock = LockFolder(base_->storage(), ParentOf(base.metadata_location), LockMode::kShared);
    RequirePresent(*base_, named);
  }
  CheckInterrupt();
  try {
    StoredTable stored = changes.replacement ? base_->catalog().Replace(base, *changes.replacement)
                                             : base_->catalog().Commit(base, request);
    files_.Keep(named);
    return stored;
  } catch (const ConflictError&) {
    // The runner remembers data files for the next attempt.
    std::erase_if(manifests, [](const std::string& path) { return !path.ends_with(".avro"); });
    files_.Discard(manifests);
    throw;
  } catch (const CommitUnknownError&) {
    files_.Keep(named);
    throw;
  } catch (const Error&) {
    throw;
  } catch (...) {
    // Not one of the catalog's promised outcomes, so we cannot say that we lost.
    files_.Keep(named);
    throw;
  }
}

void PruneMetadata(const TableState& newest) {
  const Unattended uninterrupted;
  BestEffort([&] { newest.catalog().PruneMetadata(newest.stored()); });
}

void SyncVersion(const TableState& state) {
  const std::string folder = ParentOf(state.stored().metadata_location);
  state.storage().SyncFolder(folder);
  if (!state.is_opened_by_path() || state.stored().other_catalog) return;
  BestEffort([&] {
    if (ReadHint(state.storage(), folder).value_or(UINT64_MAX) < state.version())
      AdvanceHint(state.catalog().storage(), folder, state.version());
  });
}

}  // namespace intarsia
