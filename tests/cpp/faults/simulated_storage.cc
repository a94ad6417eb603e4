#include "faults/simulated_storage.h"

#include <cstring>
#include <utility>
#include "base/clock.h"
#include "base/text.h"
#include "intarsia/errors.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

class SimulatedLock : public FolderLock {
 public:
  SimulatedLock(int& holders, int weight) : holders_(holders), weight_(weight) {
    holders_ += weight_;
  }
  ~SimulatedLock() override { holders_ -= weight_; }

 private:
  int& holders_;
  int weight_;
};

}  // namespace

class SimulatedStorage::Input : public InputFile {
 public:
  Input(SimulatedStorage& owner, std::string path, std::shared_ptr<const std::string> bytes)
      : owner_(owner), path_(std::move(path)), bytes_(std::move(bytes)) {}
  const std::string& path() const override { return path_; }
  std::string_view bytes() const { return *bytes_; }
  int64_t size() const override { return std::ssize(*bytes_); }
  void Read(int64_t offset, int64_t length, char* out) const override {
    owner_.Step("Read", path_, [&] {
      if (offset + length > size()) throw StorageError(path_ + " ends too early", path_);
      if (length > 0) std::memcpy(out, bytes_->data() + offset, length);
    });
  }

 private:
  SimulatedStorage& owner_;
  std::string path_;
  std::shared_ptr<const std::string> bytes_;
};

class SimulatedStorage::Output : public OutputFile {
 public:
  Output(SimulatedStorage& owner, std::string path) : owner_(owner), path_(std::move(path)) {
    owner_.Step("Create", path_, [&] { file_ = owner_.machine_.disk.Create(path_); });
    lock_ = owner_.TryLock(path_, LockMode::kExclusive);
  }
  void Write(std::string_view bytes) override {
    owner_.Step("Write", path_, [&] { owner_.machine_.disk.Append(file_, bytes); });
  }
  void Close() override {
    owner_.Step("Close", path_, [&] { owner_.machine_.disk.SyncFile(file_); });
    lock_.reset();
  }

 private:
  SimulatedStorage& owner_;
  std::string path_;
  int file_ = 0;
  std::unique_ptr<FolderLock> lock_;
};

class SimulatedStorage::Upload : public OutputFile {
 public:
  Upload(SimulatedStorage& owner, std::string path) : owner_(owner), path_(std::move(path)) {}
  void Write(std::string_view bytes) override { bytes_ += bytes; }
  void Close() override { owner_.WriteWhole("Close", path_, bytes_, true, true); }

 private:
  SimulatedStorage& owner_;
  std::string path_;
  std::string bytes_;
};

void SimulatedStorage::Step(const char* name, const std::string& path,
                            const std::function<void()>& effect) {
  const StorageCall call{++calls_, name, path};
  if (before) before(call);
  if (!skips || !skips(call)) effect();
  if (machine_.is_object_store) machine_.disk.SyncAll();
  if (after) after(call);
}

bool SimulatedStorage::WriteWhole(const char* name, const std::string& path,
                                  std::string_view content, bool replaces, bool syncs) {
  SimulatedDisk& disk = machine_.disk;
  bool is_written = false;
  if (machine_.is_object_store) {
    late_writes_.emplace_back([&disk, path, replaces, bytes = std::string(content)] {
      if (replaces) disk.Delete(path);
      if (!disk.Stat(path)) disk.Append(disk.Create(path), bytes);
    });
    Step(name, path, [&] {
      is_written = replaces || !disk.Stat(path);
      late_writes_.back()();
      late_writes_.pop_back();
    });
    return is_written;
  }
  const std::string temporary = Cat(ParentOf(path), "/.", Hex(RandomBytes(12)), ".tmp");
  const int file = disk.Create(temporary);
  disk.Append(file, content);
  try {
    if (syncs) Step("SyncTemporary", path, [&] { disk.SyncFile(file); });
    Step(name, path, [&] {
      // Throws if a rival has deleted it. A replacement is written again.
      if (!replaces) disk.Read(temporary);
      is_written = replaces || !disk.Stat(path);
      if (is_written) disk.Link(file, path);
    });
  } catch (const Error&) {
    disk.Delete(temporary);
    throw;
  }
  disk.Delete(temporary);
  return is_written;
}

void SimulatedStorage::DeliverLateWrites() {
  for (const auto& write : std::exchange(late_writes_, {})) write();
  machine_.disk.SyncAll();
}

std::shared_ptr<InputFile> SimulatedStorage::Open(const std::string& path) {
  std::shared_ptr<const std::string> bytes;
  Step("Open", path, [&] { bytes = machine_.disk.Read(path); });
  opened_.insert(path);
  return std::make_shared<Input>(*this, path, bytes);
}

std::optional<FileStatus> SimulatedStorage::Stat(const std::string& path) {
  std::optional<FileStatus> status;
  Step("Stat", path, [&] { status = machine_.disk.Stat(path); });
  return status;
}

std::vector<std::string> SimulatedStorage::List(const std::string& folder) {
  std::vector<std::string> names;
  Step("List", folder, [&] { names = machine_.disk.List(folder); });
  return names;
}

std::unique_ptr<OutputFile> SimulatedStorage::Create(const std::string& path) {
  if (machine_.is_object_store) return std::make_unique<Upload>(*this, path);
  return std::make_unique<Output>(*this, path);
}

// Like any write, the shared bytes are durable only once the file is closed.
std::unique_ptr<OutputFile> SimulatedStorage::CreateFrom(const std::string& path,
                                                         const InputFile& source, int64_t length) {
  bool exists = false;
  Step("CreateFrom", path, [&] { exists = machine_.disk.Stat(source.path()).has_value(); });
  if (!exists) return nullptr;
  auto file = Create(path);
  file->Write(dynamic_cast<const Input&>(source).bytes().substr(0, length));
  return file;
}

bool SimulatedStorage::CreateIfAbsent(const std::string& path, std::string_view content) {
  return WriteWhole("CreateIfAbsent", path, content, false, true);
}

void SimulatedStorage::Replace(const std::string& path, std::string_view content) {
  WriteWhole("Replace", path, content, true, true);
}

void SimulatedStorage::ReplaceUnsynced(const std::string& path, std::string_view content) {
  WriteWhole("ReplaceUnsynced", path, content, true, false);
}

void SimulatedStorage::SyncFolder(const std::string& folder) {
  if (!machine_.is_object_store)
    Step("SyncFolder", folder, [&] { machine_.disk.SyncFolder(folder); });
}

void SimulatedStorage::Delete(const std::string& path) {
  Step("Delete", path, [&] { machine_.disk.Delete(path); });
}

std::unique_ptr<FolderLock> SimulatedStorage::TryLock(const std::string& folder, LockMode mode) {
  if (machine_.is_object_store) return std::make_unique<FolderLock>();
  int& holders =
      folder.ends_with("/metadata") ? machine_.lock_holders : machine_.file_lock_holders[folder];
  if (holders < 0 || (holders > 0 && mode == LockMode::kExclusive)) return nullptr;
  return std::make_unique<SimulatedLock>(holders, mode == LockMode::kShared ? 1 : -1);
}

}  // namespace intarsia
