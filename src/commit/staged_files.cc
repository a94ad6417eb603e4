#include "commit/staged_files.h"

#include <unistd.h>
#include "base/clock.h"
#include "catalog/properties.h"
#include "storage/paths.h"
#include "storage/requests.h"
#include "storage/tree.h"

namespace intarsia {
namespace {

constexpr size_t kMaxOpenFiles = 32;
constexpr int64_t kMaxHeldBytes = 2 << 20;

// The recorded root, which for a table opened through a link is not the one that we were given.
std::string WritableRoot(const TableState& state) {
  return state.is_moved() ? state.root() : NormalizePath(state.metadata().location);
}

std::string FolderFor(const TableState& state, const char* property, const char* usual) {
  const auto chosen = state.is_moved() ? std::nullopt : state.metadata().Property(property);
  return chosen ? NormalizePath(*chosen) : Cat(WritableRoot(state), "/", usual);
}

}  // namespace

StagedFiles::StagedFiles(TableStatePtr state)
    : state_(std::move(state)), name_(RandomUuid()), process_(getpid()) {}

StagedFiles::~StagedFiles() {
  open_.clear();
  // In a forked child they are still the parent's.
  if (getpid() == process_) Discard(std::set(paths_));
}

void StagedFiles::Add(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  paths_.insert(path);
  // A rival may have made a folder above and not yet synced its name.
  const std::string root = WritableRoot(*state_);
  std::string above = ParentOf(path);
  while (unsynced_folders_.insert(above).second && IsInside(above, root)) above = ParentOf(above);
}

StagedFiles::NewFile StagedFiles::Create(const std::string& path) {
  Add(path);
  return {path, state_->storage().Create(path)};
}

std::string StagedFiles::NewDataPath(const std::string& partition_folder, std::string_view suffix) {
  const std::scoped_lock lock(mutex_);
  return Cat(FolderFor(*state_, property::kDataPath, "data"), "/", partition_folder, name_, "-",
             count_++, suffix);
}

StagedFiles::NewFile StagedFiles::CreateDataFile(const std::string& partition_folder,
                                                 std::string_view suffix) {
  return Create(NewDataPath(partition_folder, suffix));
}

StagedFiles::NewFile StagedFiles::CreateDataFileFrom(const std::string& partition_folder,
                                                     std::string_view suffix,
                                                     const InputFile& source, int64_t length) {
  const std::string path = NewDataPath(partition_folder, suffix);
  Add(path);
  auto output = state_->storage().CreateFrom(path, source, length);
  const std::scoped_lock lock(mutex_);
  if (!output) paths_.erase(path);
  return {path, std::move(output)};
}

std::string StagedFiles::Write(NewFile file, std::string_view bytes) {
  file.output->Write(bytes);
  Finish(std::move(file.output));
  return file.path;
}

std::string StagedFiles::WriteDataFile(const std::string& partition_folder, std::string_view suffix,
                                       std::string_view bytes) {
  return Write(CreateDataFile(partition_folder, suffix), bytes);
}

std::string StagedFiles::WriteMetadataFile(std::string_view prefix, std::string_view bytes) {
  // Table buckets take only names like Java's. A letter in front keeps a manifest out of the
  // listing of versions, which begin with a digit or with "v".
  const std::string name = Cat(prefix, "a", RandomUuid().substr(1));
  // Each commit by path lists the versions' folder, which an hour of flushes would flood.
  const bool lies_apart = state_->is_opened_by_path() && HasFlushes(state_->metadata());
  const std::string folder =
      FolderFor(*state_, property::kMetadataPath, lies_apart ? "metadata/manifests" : "metadata");
  std::string path = Write(Create(Cat(folder, "/", name, ".avro")), bytes);
  if (state_->storage().traits().has_round_trips)
    state_->cache().AddFile(state_->Resolve(path), std::string(bytes));
  return path;
}

void StagedFiles::Finish(std::unique_ptr<OutputFile> output) {
  std::unique_lock lock(mutex_);
  if (output->held_bytes() <= kMaxHeldBytes) {
    open_.push_back(std::move(output));
    if (open_.size() <= kMaxOpenFiles) return;
    output = std::move(open_.front());
    open_.pop_front();
  }
  has_closed_any_ = true;
  lock.unlock();
  Close(*output);
}

void StagedFiles::Adopt(const std::set<std::string>& paths) {
  const std::scoped_lock lock(mutex_);
  paths_.insert(paths.begin(), paths.end());
  has_closed_any_ = true;
}

bool StagedFiles::AreUnsent(const std::set<std::string>& paths) const {
  return !has_closed_any_ && std::ranges::includes(paths_, paths);
}

void StagedFiles::CloseAll() {
  const auto files = std::exchange(open_, {});
  has_closed_any_ = has_closed_any_ || !files.empty();
  ForEachRequest(state_->storage(), files.size(), [&](size_t i) { Close(*files[i]); });
}

// A file is locked while it is written, so there is no gap.
void StagedFiles::Close(OutputFile& output) {
  output.Close();
  const std::scoped_lock lock(mutex_);
  if (state_->storage().traits().lacks_locks || (lock_ && paths_.contains(locked_path_))) return;
  const auto own =
      std::ranges::find_if(paths_, [&](const auto& path) { return MakerOf(path) == name_; });
  if (own != paths_.end())
    lock_ = state_->storage().TryLock(locked_path_ = *own, LockMode::kShared);
}

void StagedFiles::Sync() {
  CloseAll();
  for (const std::string& folder : unsynced_folders_) {
    const auto next = paths_.lower_bound(folder + "/");
    try {
      if (next != paths_.end() && IsInside(*next, folder)) state_->storage().SyncFolder(folder);
    } catch (const FileNotFoundError&) {  // NOLINT(bugprone-empty-catch)
      // An erase has taken it. The commit checks for the files that it needs.
    }
  }
  unsynced_folders_.clear();
}

void StagedFiles::Keep(const std::set<std::string>& paths) {
  for (const std::string& path : paths) paths_.erase(path);
}

void StagedFiles::Discard(const std::set<std::string>& paths) {
  const std::string root = WritableRoot(*state_);
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> staged;
  std::ranges::copy_if(paths, std::back_inserter(staged),
                       [&](const std::string& path) { return paths_.erase(path) > 0; });
  // What cannot be deleted is only litter.
  if (state_->storage().traits().has_round_trips) {
    try {
      DeleteAll(state_->storage(), staged);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
    return;
  }
  for (const std::string& path : staged) {
    // Folders go too if that leaves them empty.
    try {
      state_->storage().Delete(path);
      for (auto folder = ParentOf(path); IsInside(folder, root + "/data");
           folder = ParentOf(folder)) {
        state_->storage().Delete(folder);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

std::string MakerOf(const std::string& path) {
  constexpr size_t kUuidLength = 36;
  return BaseName(path).substr(0, kUuidLength);
}

}  // namespace intarsia
