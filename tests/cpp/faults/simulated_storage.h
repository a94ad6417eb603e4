// One process's view of a simulated disk. It numbers its calls, and has a hook around each.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include "faults/simulated_disk.h"
#include "intarsia/storage.h"

namespace intarsia {

// What the processes of one run share.
struct Machine {
  SimulatedDisk disk;
  // An object store shows a file only once it is whole, keeps it without a sync, has no locks, and
  // may carry out a request after it has timed out.
  bool is_object_store = false;
  int lock_holders = 0;  // -1 for an exclusive one.
  std::map<std::string, int> file_lock_holders;
};

struct StorageCall {
  int number = 0;  // From 1.
  std::string name;
  std::string path;

  bool is_sync() const {
    return name == "Close" || name == "SyncFolder" || name == "SyncTemporary";
  }
};

class SimulatedStorage : public Storage {
 public:
  explicit SimulatedStorage(Machine& machine) : machine_(machine) {}

  // These may throw, look at the disk, or act as a rival through other storage.
  std::function<void(const StorageCall&)> before;
  std::function<void(const StorageCall&)> after;
  // If it returns true, the call reports success and does nothing.
  std::function<bool(const StorageCall&)> skips;

  Machine& machine() const { return machine_; }
  const std::set<std::string>& opened() const { return opened_; }
  // Carries out the writes to an object store whose `before` threw.
  void DeliverLateWrites();

  std::shared_ptr<InputFile> Open(const std::string& path) override;
  std::optional<FileStatus> Stat(const std::string& path) override;
  std::vector<std::string> List(const std::string& folder) override;
  std::unique_ptr<OutputFile> Create(const std::string& path) override;
  std::unique_ptr<OutputFile> CreateFrom(const std::string& path, const InputFile& source,
                                         int64_t length) override;
  bool CreateIfAbsent(const std::string& path, std::string_view content) override;
  void Replace(const std::string& path, std::string_view content) override;
  void ReplaceUnsynced(const std::string& path, std::string_view content) override;
  void SyncFolder(const std::string& folder) override;
  void Delete(const std::string& path) override;
  bool FailedWritesMayLandLater() const override { return machine_.is_object_store; }
  std::unique_ptr<FolderLock> TryLock(const std::string& folder, LockMode mode) override;

 private:
  class Input;
  class Output;
  class Upload;

  void Step(const char* name, const std::string& path, const std::function<void()>& effect);
  // On a disk, through a temporary file, as the local storage does it.
  bool WriteWhole(const char* name, const std::string& path, std::string_view content,
                  bool replaces, bool syncs);

  Machine& machine_;
  int calls_ = 0;
  std::set<std::string> opened_;
  std::vector<std::function<void()>> late_writes_;
};

}  // namespace intarsia
