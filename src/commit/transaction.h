// The one way to change a table.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "catalog/activity.h"
#include "commit/changes.h"
#include "commit/expired_records.h"
#include "commit/staged_files.h"
#include "commit/turn.h"

namespace intarsia {

// Until it commits, neither the table nor the handle changes; if it never does, its files go.
class Transaction {
 public:
  struct Options {
    // The handle and the stored table must be at this version now, and the table at the commit.
    // With none, the transaction starts from the newest version and may retry.
    std::optional<uint64_t> expected_version;
    // For the two changes that cure these refusals.
    bool allow_moved = false;
    bool allow_format_1 = false;
    bool adopts = false;         // It takes the table over from another catalog.
    const char* call = nullptr;  // Its name in the history, if it may add a snapshot.
  };

  // Throws UnsupportedError for a table that we may not write, and ConflictError.
  Transaction(TableHandle& handle, Options options);
  explicit Transaction(TableHandle& handle) : Transaction(handle, Options()) {}
  Transaction(TableHandle& handle, const char* call) : Transaction(handle, Options{.call = call}) {}

  // The version that the next attempt builds on.
  const TableState& base() const { return *base_; }
  const TableStatePtr& shared_base() const { return base_; }
  StagedFiles& files() { return files_; }
  const TableHandle& handle() const { return handle_; }
  // Replaces base() by the same version, with these as its pending patches.
  void AssumePatches(std::shared_ptr<const PatchSet> patches) {
    base_ = base_->WithPatches(std::move(patches));
  }

  // Moves base() on to the newest version, before the first attempt.
  void CatchUp();
  const Lease& lease() const { return lease_; }

  // Works out the changes for base(), or nothing if there is nothing to commit. It is asked again
  // after each lost race, so whatever it checks holds at the commit.
  using Prepare = std::function<std::optional<Changes>()>;

  // Returns the version that the table is then at, which is base()'s if nothing was committed.
  // With no `retries`, it keeps trying for a minute, and after two lost races asks for a turn.
  uint64_t Commit(const Prepare& prepare, std::optional<int> retries = std::nullopt);
  uint64_t Commit(Changes changes);
  // In place of a commit, when base() already has the result. Returns its version.
  uint64_t CommitNothing() const;
  // In place of a commit. Throws ConflictError if the table has moved on.
  void ConfirmUnchanged() const;

  // The state after the commit.
  const TableStatePtr& committed() const { return committed_; }

 private:
  void CheckWritable() const;
  ConflictError GivingUp(const ConflictError& last, int attempts) const;
  bool UploadAndConfirm(const std::set<std::string>& named, bool may_wait);
  void MoveMain(Changes& changes, std::set<std::string>& written);
  StoredTable Attempt(Changes changes, bool may_wait);

  TableHandle& handle_;
  Options options_;
  Busy busy_{*handle_.state(),
             options_.expected_version ? Busy::As::kStrictWriter : Busy::As::kWriter};
  TableStatePtr base_;
  TableStatePtr committed_;
  StagedFiles files_;
  Lease lease_{*base_};
  Turn turn_;
};

// Lets the catalog delete the old metadata files that `newest` has no use for. It reports no
// failure.
void PruneMetadata(const TableState& newest);

// Makes a version durable, and shows it to engines that go by the hint, before anything rests on
// it: its writer may have died before it did.
void SyncVersion(const TableState& state);

}  // namespace intarsia
