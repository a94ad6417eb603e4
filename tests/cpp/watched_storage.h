// The local disk, with a hook before and after every call.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "intarsia/storage.h"

namespace intarsia {

class WatchedStorage : public Storage {
 public:
  // Given the call's name and path. A hook may throw, or act as a rival through other storage.
  using Hook = std::function<void(const std::string& call, const std::string& path)>;
  Hook before;
  Hook after;
  bool writes_may_land_later = false;

  std::shared_ptr<InputFile> Open(const std::string& path) override {
    return Watch("Open", path, [&] { return disk_->Open(path); });
  }
  std::optional<FileStatus> Stat(const std::string& path) override {
    return Watch("Stat", path, [&] { return disk_->Stat(path); });
  }
  std::vector<std::string> List(const std::string& folder) override {
    return Watch("List", folder, [&] { return disk_->List(folder); });
  }
  std::unique_ptr<OutputFile> Create(const std::string& path) override {
    return std::make_unique<File>(*this, path,
                                  Watch("Create", path, [&] { return disk_->Create(path); }));
  }
  bool CreateIfAbsent(const std::string& path, std::string_view content) override {
    return Watch("CreateIfAbsent", path, [&] { return disk_->CreateIfAbsent(path, content); });
  }
  void Replace(const std::string& path, std::string_view content) override {
    Watch("Replace", path, [&] { return disk_->Replace(path, content), true; });
  }
  void SyncFolder(const std::string& folder) override {
    Watch("SyncFolder", folder, [&] { return disk_->SyncFolder(folder), true; });
  }
  void Delete(const std::string& path) override {
    Watch("Delete", path, [&] { return disk_->Delete(path), true; });
  }
  std::unique_ptr<FolderLock> TryLock(const std::string& folder, LockMode mode) override {
    return disk_->TryLock(folder, mode);
  }
  std::string Canonical(const std::string& path) override { return disk_->Canonical(path); }
  bool FailedWritesMayLandLater() const override { return writes_may_land_later; }

 private:
  class File : public OutputFile {
   public:
    File(WatchedStorage& owner, std::string path, std::unique_ptr<OutputFile> file)
        : owner_(owner), path_(std::move(path)), file_(std::move(file)) {}

    void Write(std::string_view bytes) override {
      owner_.Watch("Write", path_, [&] { return file_->Write(bytes), true; });
    }
    void Close() override {
      owner_.Watch("Close", path_, [&] { return file_->Close(), true; });
    }

   private:
    WatchedStorage& owner_;
    std::string path_;
    std::unique_ptr<OutputFile> file_;
  };

  template <typename Call>
  std::invoke_result_t<Call> Watch(const std::string& name, const std::string& path, Call&& call) {
    const std::scoped_lock lock(mutex_);
    if (before) before(name, path);
    auto result = call();
    if (after) after(name, path);
    return result;
  }

  std::shared_ptr<Storage> disk_ = LocalStorage();
  std::mutex mutex_;
};

}  // namespace intarsia
