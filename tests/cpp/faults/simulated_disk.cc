#include "faults/simulated_disk.h"

#include <algorithm>
#include "base/clock.h"
#include "intarsia/errors.h"
#include "storage/paths.h"

namespace intarsia {

std::optional<FileStatus> SimulatedDisk::Stat(const std::string& path) const {
  const auto found = names_.find(path);
  if (found == names_.end()) return std::nullopt;
  if (found->second == kFolder) return FileStatus{.is_folder = true};
  const File& file = files_[found->second];
  return FileStatus{false, std::ssize(*file.bytes), file.modified_ms};
}

std::vector<std::string> SimulatedDisk::List(const std::string& folder) const {
  std::vector<std::string> names;
  const std::string prefix = folder + "/";
  for (auto next = names_.lower_bound(prefix);
       next != names_.end() && next->first.starts_with(prefix); ++next) {
    if (next->first.find('/', prefix.size()) == std::string::npos)
      names.push_back(next->first.substr(prefix.size()));
  }
  return names;
}

std::shared_ptr<const std::string> SimulatedDisk::Read(const std::string& path) const {
  const auto found = names_.find(path);
  if (found == names_.end() || found->second == kFolder)
    throw FileNotFoundError("There is no file " + path, path);
  return files_[found->second].bytes;
}

std::vector<std::string> SimulatedDisk::Files() const {
  std::vector<std::string> paths;
  for (const auto& [path, file] : names_) {
    if (file != kFolder) paths.push_back(path);
  }
  return paths;
}

int SimulatedDisk::Create(const std::string& path) {
  if (names_.contains(path)) throw StorageError("There is already a file " + path, path);
  const int file = static_cast<int>(files_.size());
  files_.emplace_back();
  SetBytes(file, "");
  Link(file, path);
  return file;
}

void SimulatedDisk::Append(int file, std::string_view bytes) {
  SetBytes(file, *files_[file].bytes + std::string(bytes));
}

void SimulatedDisk::SyncFile(int file) { files_[file].synced_bytes = files_[file].bytes->size(); }

void SimulatedDisk::Link(int file, const std::string& path) {
  MakeFolder(ParentOf(path));
  Change(path, file);
}

void SimulatedDisk::Delete(const std::string& path) {
  if (!List(path).empty()) throw StorageError("The folder " + path + " is not empty", path);
  if (names_.contains(path)) Change(path, kNothing);
}

void SimulatedDisk::SyncFolder(const std::string& folder) {
  if (!names_.contains(folder)) throw FileNotFoundError("There is no folder " + folder, folder);
  std::vector<NameChange> others;
  for (const NameChange& change : unsynced_changes_) {
    if (ParentOf(change.first) == folder) {
      Apply(change, durable_names_);
    } else {
      others.push_back(change);
    }
  }
  unsynced_changes_ = std::move(others);
}

void SimulatedDisk::SyncAll() {
  for (File& file : files_) file.synced_bytes = file.bytes->size();
  durable_names_ = names_;
  unsynced_changes_.clear();
}

SimulatedDisk SimulatedDisk::AfterCrash(Unsynced fate, uint64_t seed) const {
  SimulatedDisk disk = *this;
  if (fate == Unsynced::kKept) return disk;
  std::mt19937_64 random(seed);
  const bool tears = fate == Unsynced::kTorn;
  Names written = durable_names_;
  for (const NameChange& change : unsynced_changes_) {
    if (tears && random() % 2 == 0) Apply(change, written);
  }
  if (fate == Unsynced::kOvertaken && !unsynced_changes_.empty())
    Apply(unsynced_changes_.back(), written);
  disk.names_.clear();
  for (const auto& [path, file] : written) {
    // What lies in a lost folder is lost too.
    if (path == "/" || disk.names_.contains(ParentOf(path))) disk.names_[path] = file;
  }
  for (size_t i = 0; i < files_.size(); ++i) {
    const File& file = files_[i];
    const size_t unsynced = file.bytes->size() - file.synced_bytes;
    if (unsynced == 0) continue;
    std::string bytes =
        file.bytes->substr(0, file.synced_bytes + (tears ? random() % unsynced : 0));
    // The size can reach the disk before the content does.
    if (tears && random() % 2 == 0) bytes.resize(file.bytes->size());
    disk.SetBytes(static_cast<int>(i), std::move(bytes));
    disk.files_[i].modified_ms = file.modified_ms;
  }
  disk.SyncAll();
  return disk;
}

size_t SimulatedDisk::Fingerprint() const {
  size_t hash = 0;
  const auto add = [&](const std::string& path, int file) {
    hash = (hash * 1'000'003) ^ std::hash<std::string>()(path);
    hash = (hash * 1'000'003) ^ (file < 0 ? file : files_[file].hash + files_[file].synced_bytes);
  };
  for (const auto& [path, file] : names_) add(path, file);
  // Changes that cancel out are left out: a crash finds at most litter of them.
  for (const auto& [path, file] : unsynced_changes_) {
    if (names_.contains(path) || durable_names_.contains(path)) add(path, file);
  }
  return hash;
}

void SimulatedDisk::Apply(const NameChange& change, Names& names) {
  if (change.second == kNothing) {
    names.erase(change.first);
  } else {
    names[change.first] = change.second;
  }
}

void SimulatedDisk::Change(const std::string& path, int file) {
  Apply(unsynced_changes_.emplace_back(path, file), names_);
}

void SimulatedDisk::MakeFolder(const std::string& folder) {
  if (!names_.contains(folder)) Link(kFolder, folder);
}

void SimulatedDisk::SetBytes(int file, std::string bytes) {
  files_[file].hash = std::hash<std::string>()(bytes);
  files_[file].bytes = std::make_shared<const std::string>(std::move(bytes));
  files_[file].modified_ms = NowMs();
}

}  // namespace intarsia
