#include "maintain/vacuum.h"

#include <algorithm>
#include <span>
#include "base/clock.h"
#include "base/parallel.h"
#include "catalog/activity.h"
#include "catalog/format_gate.h"
#include "catalog/metadata_folder.h"
#include "catalog/properties.h"
#include "catalog/rival_catalog.h"
#include "commit/claims.h"
#include "commit/overtaking.h"
#include "commit/transaction.h"
#include "index/head.h"
#include "index/last_values.h"
#include "maintain/reachable_files.h"
#include "storage/folder_lock.h"
#include "storage/paths.h"
#include "storage/tree.h"

namespace intarsia {
namespace {

// Other files in the table's folder are the user's own.
std::vector<ListedObject> ListOurFolders(const TableState& state) {
  std::vector<ListedObject> paths;
  for (const char* folder : {"data", "metadata", kSideFolder})
    ListTree(state.storage(), Cat(state.root(), "/", folder), paths);
  for (const auto& [path, status] : paths) {
    const std::string folder = ParentOf(path);
    if (BaseName(folder) != "metadata" || ParentOf(folder) == state.root() ||
        !ParseMetadataName(BaseName(path)))
      continue;
    throw UnsupportedError(Cat("Another table lies inside this one, at ", ParentOf(folder),
                               ". Nothing was deleted. Move it first."),
                           ParentOf(folder));
  }
  return paths;
}

// Old metadata files are pruned by commits, oldest first: a hole among them would be a danger.
bool IsBookkeeping(const TableState& state, const std::string& path) {
  const std::string name = BaseName(path);
  if (ParentOf(path) == state.root() + "/metadata")
    return name == kVersionHintName || (IsMetadataFileName(name) && !name.starts_with('.'));
  // Expiry removes the leases that have lapsed.
  if (ParentOf(path) == SidePath(state, kLeasesFolder)) return HasFlushes(state.metadata());
  return path == SidePath(state, kConditionProbeName) || path == SidePath(state, kHeadName) ||
         path == SidePath(state, kLastValuesName);
}

const char* ReasonFor(const TableState& state, const std::string& path) {
  if (IsInside(path, SidePath(state, "resume")))
    return "a record of a backfill that was not resumed";
  if (IsInside(path, SidePath(state, kExpiredFolder))) return "a record of expired snapshots";
  if (IsInside(path, SidePath(state, kErasingFolder)))
    return "a record of an erase that did not finish";
  if (path == SidePath(state, kTurnName) || IsInside(path, SidePath(state, kLeasesFolder)))
    return "a sign of life of a call that was killed";
  if (BaseName(path).starts_with('.') || path.ends_with(".tmp"))
    return "a temporary file that was left behind";
  if (IsInside(path, state.root() + "/metadata"))
    return "a manifest or other metadata that no kept snapshot uses";
  if (path.ends_with(kPatchSuffix)) return "a patch that no kept snapshot uses";
  return IsInside(path, state.root() + "/data") ? "a data or delete file that no kept snapshot uses"
                                                : "no index of this table";
}

void CheckMayApply(const TableState& state) {
  CheckFormatIsWritable(state.metadata());
  if (state.is_moved() || state.version() == 0) {
    throw UnsupportedError(
        Cat("Files are deleted only from a table that is opened by its folder, and lies where its "
            "metadata says. If it was copied or moved, run ",
            Call("relocate"), " first."));
  }
  CheckMayDeleteFiles(state);
}

// The files of every snapshot that the table has had since the vacuum began, and those claimed.
class UsedFiles {
 public:
  explicit UsedFiles(Thinned thinned) : thinned_(thinned) {}

  // Returns the newest version, whose files are then among them.
  TableStatePtr CatchUp(const TableState& known) {
    // First, since a claim goes only after its commit.
    const auto claims = ReadClaims(known);
    TableStatePtr newest = OnNewest(known, [&](const TableStatePtr& state) {
      std::vector<Snapshot> unseen = state->metadata().AllSnapshots();
      std::erase_if(unseen, [&](const Snapshot& snapshot) { return seen_.contains(snapshot.id); });
      for (const std::string& path : ReachableFiles(*state, unseen, OnUnreadable::kThrow)) {
        paths_.insert(path);
        paths_.insert(state->storage().Canonical(path));
      }
      for (const Snapshot& snapshot : unseen) seen_.insert(snapshot.id);
      return state;
    });
    // A killed append leaves its claim, which stays for as long as it has a file to protect.
    for (const auto& [claim, file] : claims) {
      if (!paths_.contains(file) && known.storage().Stat(file)) paths_.insert({claim, file});
    }
    if (thinned_ == Thinned::kSpare) AddRecentlyExpired(*newest);
    return newest;
  }

  // Readers and long calls may still use the files of thinned snapshots. Expiry deletes those.
  void AddRecentlyExpired(const TableState& state) {
    const std::vector<ListedRecord> records = ListExpiredRecords(state);
    const int64_t cutoff_ms = records.empty() ? 0 : UnneededBeforeMs(state);
    for (const ListedRecord& record : records) {
      if (record.time_ms < cutoff_ms || !paths_.insert(SidePath(state, record.name)).second)
        continue;
      for (const std::string& file : record.Read(state).files)
        paths_.insert(Cat(state.root(), "/", file));
    }
  }

  bool contains(const std::string& path) const { return paths_.contains(path); }

 private:
  Thinned thinned_;
  std::set<int64_t> seen_;
  std::set<std::string> paths_;
};

// A writer holds the folder's lock from checking that its files are there until it has committed
// them. So a file that is still unused under the lock is one that no commit can come to name.
std::vector<UnusedFile> DeleteUnused(TableStatePtr state, UsedFiles& used,
                                     std::span<const UnusedFile> files) {
  constexpr size_t kFilesPerLock = 1000;
  Storage& storage = state->storage();
  std::vector<UnusedFile> deleted;
  for (size_t begin = 0; begin < files.size(); begin += kFilesPerLock) {
    const auto lock =
        LockFolder(storage, ParentOf(state->stored().metadata_location), LockMode::kExclusive);
    state = used.CatchUp(*state);
    CheckMayApply(*state);
    SyncVersion(*state);
    std::vector<std::string> paths;
    for (const UnusedFile& file :
         files.subspan(begin, std::min(kFilesPerLock, files.size() - begin))) {
      const std::string owner = OwnerOf(file.path);
      if (used.contains(owner) || used.contains(storage.Canonical(owner))) continue;
      paths.push_back(file.path);
      deleted.push_back(file);
    }
    DeleteAll(storage, paths);
  }
  return deleted;
}

std::vector<ListedObject> UnusedAmong(std::vector<ListedObject> listed, const TableState& state,
                                      const UsedFiles& used) {
  Storage& storage = state.storage();
  std::erase_if(listed, [&](const ListedObject& object) {
    CheckInterrupt();
    if (object.status.modified_ms == INT64_MAX) return true;  // It is not there.
    const std::string owner = OwnerOf(object.url);
    return used.contains(owner) || IsBookkeeping(state, owner) ||
           IsUsersFile(state.root(), owner) || object.status.is_folder ||
           IsLink(storage, object.url) || used.contains(storage.Canonical(owner));
  });
  return listed;
}

}  // namespace

std::string OwnerOf(const std::string& path) {
  const std::string name = BaseName(path);
  const bool is_checksum = name.size() > 5 && name.starts_with('.') && name.ends_with(".crc");
  return is_checksum ? Cat(ParentOf(path), "/", name.substr(1, name.size() - 5)) : path;
}

void CheckMayVacuum(const TableState& newest) {
  CheckMayApply(newest);
  RefuseFolderOfAnotherTable(newest.storage(), newest.stored());
}

std::vector<ListedObject> FindUnused(TableStatePtr& state, Thinned thinned) {
  std::vector<ListedObject> listed = ListOurFolders(*state);
  UsedFiles used(thinned);
  state = used.CatchUp(*state);
  return UnusedAmong(std::move(listed), *state, used);
}

std::vector<UnusedFile> DeleteUnlessUsed(const TableStatePtr& state,
                                         std::span<const UnusedFile> files) {
  UsedFiles used(Thinned::kTake);
  return DeleteUnused(state, used, files);
}

VacuumReport Vacuum(const TableState& held, int64_t older_than_ms, bool apply) {
  if (older_than_ms > NowMs())
    throw InputError(
        "older_than must lie in the past: newer files may belong to a write in progress.");
  const Busy busy(held, Busy::As::kWriter);
  // Listed first, so that whatever is committed meanwhile is known to be in use.
  std::vector<ListedObject> listed = ListOurFolders(held);
  if (apply) CheckMayVacuum(*held.Newest());
  UsedFiles used(Thinned::kSpare);
  const TableStatePtr state = used.CatchUp(held);

  VacuumReport report{.version = state->version(), .applied = apply};
  for (const auto& [path, status] : UnusedAmong(std::move(listed), *state, used)) {
    if (status.modified_ms < older_than_ms)
      report.files.push_back({path, status.size_bytes, ReasonFor(*state, OwnerOf(path))});
  }
  std::ranges::sort(report.files, {}, &UnusedFile::path);
  if (apply) report.files = DeleteUnused(state, used, report.files);
  for (const UnusedFile& file : report.files) report.file_size_bytes += file.size_bytes;
  return report;
}

}  // namespace intarsia
