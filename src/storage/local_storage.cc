#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/fs.h>
#include <sys/ioctl.h>
#endif

#include <cerrno>
#include <filesystem>
#include <future>
#include <thread>

#include "base/clock.h"
#include "base/posix.h"
#include "base/text.h"
#include "intarsia/errors.h"
#include "intarsia/storage.h"

#include "storage/paths.h"

namespace intarsia {
namespace {

const char* LocalPath(const std::string& path) {
  if (HasScheme(path)) {
    throw UnsupportedError(Cat(path,
                               " is not on the local file system, where the table was opened. "
                               "Open the table at its location on that store."),
                           path);
  }
  return path.c_str();
}

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags, std::string_view action)
      : number_(open(LocalPath(path), flags | O_CLOEXEC, 0666)) {
    if (number_ < 0) ThrowSystemError(action, path);
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

  void Sync(const std::string& path) const {
#ifdef __APPLE__
    if (fcntl(number_, F_FULLFSYNC) == 0) return;
#endif
    if (fsync(number_) != 0) ThrowSystemError("sync", path);
  }

  void SyncData(const std::string& path) const {
#ifdef __linux__
    if (fdatasync(number_) != 0) ThrowSystemError("sync", path);
#else
    Sync(path);
#endif
  }

 private:
  int number_;
};

// Seconds and nanoseconds.
std::pair<int64_t, int64_t> ModifiedAt(const struct stat& status) {
#ifdef __APPLE__
  return {status.st_mtimespec.tv_sec, status.st_mtimespec.tv_nsec};
#else
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
#endif
}

class LocalInputFile : public InputFile {
 public:
  explicit LocalInputFile(const std::string& path)
      : path_(path), file_(path, O_RDONLY, "open"), opened_(Status()) {}

  const std::string& path() const override { return path_; }
  int64_t size() const override { return opened_.st_size; }
  void Read(int64_t offset, int64_t length, char* out) const override {
    ReadFully(file_.number(), offset, length, out, path_);
  }
  int descriptor() const { return file_.number(); }

  // False if it has been deleted. Throws if it has been written to.
  bool IsAsOpened() const {
    const struct stat now = Status();
    if (now.st_size == size() && ModifiedAt(now) == ModifiedAt(opened_)) return now.st_nlink > 0;
    throw StorageError(Cat("The file ", path_, " was changed while it was in use. Check the table ",
                           "with ", Call("verify"), "."),
                       path_);
  }

 private:
  struct stat Status() const {
    struct stat status{};
    if (fstat(file_.number(), &status) != 0) ThrowSystemError("look at", path_);
    return status;
  }

  std::string path_;
  Descriptor file_;
  struct stat opened_;
};

// Syncs a file while more of it is encoded. Writeback alone leaves the bytes in the disk's own
// cache, which a virtual disk empties only when it is asked to.
class EarlySync {
 public:
  void Written(int64_t bytes, const std::shared_ptr<Descriptor>& file, const std::string& path) {
    constexpr int64_t kStepBytes = 8 << 20;
    unsynced_bytes_ += bytes;
    if (unsynced_bytes_ < kStepBytes ||
        (last_.valid() && last_.wait_for(std::chrono::seconds(0)) != std::future_status::ready))
      return;
    Wait();
    unsynced_bytes_ = 0;
    std::packaged_task<void()> sync([file, path] { file->SyncData(path); });
    last_ = sync.get_future();
    // Detached, since a forked child could not join it.
    std::thread(std::move(sync)).detach();
  }

  // The system reports a lost write only once, so a failure is kept and thrown by every call.
  void Wait() const {
    if (last_.valid()) last_.get();
  }

 private:
  int64_t unsynced_bytes_ = 0;
  std::shared_future<void> last_;
};

class LocalOutputFile : public OutputFile {
 public:
  explicit LocalOutputFile(const std::string& path)
      : path_(path),
        file_(std::make_shared<Descriptor>(path, O_WRONLY | O_CREAT | O_EXCL, "create")) {
    flock(file_->number(), LOCK_EX | LOCK_NB);  // It tells this file from a killed writer's.
  }

  void Write(std::string_view bytes) override {
    WriteFully(file_->number(), size_, bytes, path_);
    Grow(std::ssize(bytes));
    early_sync_.Written(std::ssize(bytes), file_, path_);
  }

  void Copy(const InputFile& source, int64_t offset, int64_t length) override {
#ifdef __linux__
    const auto* local = dynamic_cast<const LocalInputFile*>(&source);
    while (local != nullptr && length > 0) {
      loff_t from = offset;
      loff_t to = size_;
      const ssize_t count = copy_file_range(local->descriptor(), &from, file_->number(), &to,
                                            std::min(length, kWritebackBytes), 0);
      // Some file systems cannot; the ordinary copy then works, or reports the real error.
      if (count <= 0) break;
      offset += count;
      length -= count;
      Grow(count);
    }
#endif
    OutputFile::Copy(source, offset, length);
  }

  // Makes the empty file share the first blocks of another, as XFS and Btrfs can.
  bool Share([[maybe_unused]] const LocalInputFile& source, [[maybe_unused]] int64_t length) {
#ifdef FICLONERANGE
    const file_clone_range range{.src_fd = source.descriptor(),
                                 .src_length = static_cast<uint64_t>(length)};
    if (ioctl(file_->number(), FICLONERANGE, &range) == 0) size_ = written_back_ = length;
#endif
    return size_ > 0;
  }

  void Close() override {
    early_sync_.Wait();
    file_->Sync(path_);
    flock(file_->number(), LOCK_UN);
  }

 private:
  static constexpr int64_t kWritebackBytes = 4 << 20;

  // Starts writeback as the file grows, so that the final sync is short.
  void Grow(int64_t bytes) {
    size_ += bytes;
    const int64_t whole_blocks = size_ / kWritebackBytes * kWritebackBytes;
    if (whole_blocks <= written_back_) return;
#ifdef __linux__
    sync_file_range(file_->number(), written_back_, whole_blocks - written_back_,
                    SYNC_FILE_RANGE_WRITE);
#endif
    written_back_ = whole_blocks;
  }

  std::string path_;
  std::shared_ptr<Descriptor> file_;
  EarlySync early_sync_;
  int64_t size_ = 0;
  int64_t written_back_ = 0;
};

// Removes a temporary name when it goes out of scope.
struct TemporaryName {
  std::string path;
  ~TemporaryName() {
    if (!path.empty()) unlink(path.c_str());
  }
};

class LocalFolderLock : public FolderLock {
 public:
  explicit LocalFolderLock(const std::string& folder) : folder_(folder, O_RDONLY, "lock") {}
  // Closing would not release it while a forked child has the descriptor.
  ~LocalFolderLock() override { flock(folder_.number(), LOCK_UN); }

  // A file system that has no locks gives another error, and is used without them.
  bool TryAcquire(LockMode mode) {
    const int operation = (mode == LockMode::kShared ? LOCK_SH : LOCK_EX) | LOCK_NB;
    return flock(folder_.number(), operation) == 0 || (errno != EWOULDBLOCK && errno != EINTR);
  }

 private:
  Descriptor folder_;
};

class LocalFileSystem : public Storage {
 public:
  std::shared_ptr<InputFile> Open(const std::string& path) override {
    return std::make_shared<LocalInputFile>(path);
  }

  std::optional<FileStatus> Stat(const std::string& path) override {
    struct stat status{};
    if (stat(LocalPath(path), &status) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      ThrowSystemError("look at", path);
    }
    const auto [seconds, nanos] = ModifiedAt(status);
    return FileStatus{S_ISDIR(status.st_mode), status.st_size,
                      (seconds * 1000) + (nanos / 1'000'000)};
  }

  std::vector<std::string> List(const std::string& folder) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(LocalPath(folder)), closedir);
    if (!stream && (errno == ENOENT || errno == ENOTDIR)) return {};
    if (!stream) ThrowSystemError("list", folder);
    std::vector<std::string> names;
    for (;;) {
      errno = 0;
      const dirent* entry = readdir(stream.get());
      if (entry == nullptr && errno != 0) ThrowSystemError("list", folder);
      if (entry == nullptr) return names;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
  }

  std::unique_ptr<OutputFile> Create(const std::string& path) override { return NewFile(path); }

  std::unique_ptr<OutputFile> CreateFrom(const std::string& path, const InputFile& source,
                                         int64_t length) override {
    constexpr int64_t kLargestBlockBytes = 64 << 10;
    const int64_t shared = length / kLargestBlockBytes * kLargestBlockBytes;
    const auto* local = dynamic_cast<const LocalInputFile*>(&source);
    if (local == nullptr || shared == 0) return nullptr;
    auto file = NewFile(path);
    TemporaryName unless_kept{path};
    const bool is_shared = file->Share(*local, shared);
    if (is_shared) file->Copy(source, shared, length - shared);
    if (!local->IsAsOpened() || !is_shared) return nullptr;
    unless_kept.path.clear();
    return file;
  }

  bool CreateIfAbsent(const std::string& path, std::string_view content) override {
    const TemporaryName temporary{TemporaryPathBeside(path)};
    WriteSynced(temporary.path, content);
    // link() rather than rename(): it fails when the name exists, which is how we lose a race.
    if (link(temporary.path.c_str(), path.c_str()) == 0) return true;
    if (errno != EEXIST) ThrowSystemError("create", path);
    return false;
  }

  void Replace(const std::string& path, std::string_view content) override {
    ReplaceWith(path, [&](const char* temporary) {
      WriteSynced(temporary, content);
      return rename(temporary, path.c_str()) == 0;
    });
  }

  void ReplaceUnsynced(const std::string& path, std::string_view content) override {
    ReplaceWith(path, [&](const char* temporary) {
      Create(temporary)->Write(content);
#ifdef RENAME_EXCHANGE
      // ext4 writes out a file that is renamed over another, and the next sync would wait for that.
      if (renameat2(AT_FDCWD, temporary, AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0) return true;
#endif
      return rename(temporary, path.c_str()) == 0;
    });
  }

  void SyncFolder(const std::string& folder) override {
    // A folder that we may not write to, as often above a table, holds no name that we made.
    if (faccessat(AT_FDCWD, LocalPath(folder), W_OK, AT_EACCESS) != 0 &&
        (errno == EACCES || errno == EROFS))
      return;
    Descriptor(folder, O_RDONLY | O_DIRECTORY, "sync").Sync(folder);
  }

  std::unique_ptr<FolderLock> TryLock(const std::string& folder, LockMode mode) override {
    try {
      auto lock = std::make_unique<LocalFolderLock>(folder);
      return lock->TryAcquire(mode) ? std::move(lock) : nullptr;
    } catch (const FileNotFoundError&) {
      // The caller goes on to find that the table is gone.
      return std::make_unique<FolderLock>();
    }
  }

  void Delete(const std::string& path) override {
    if (std::remove(LocalPath(path)) != 0 && errno != ENOENT) ThrowSystemError("delete", path);
  }

  std::string Canonical(const std::string& path) override {
    if (HasScheme(path)) return path;
    std::error_code error;
    const auto canonical = std::filesystem::weakly_canonical(path, error);
    return error ? path : NormalizePath(canonical.string());
  }

  bool FailedWritesMayLandLater() const override { return false; }

 private:
  std::unique_ptr<LocalOutputFile> NewFile(const std::string& path) {
    // A writer that cleans up after a failure may remove an empty folder as soon as we made it.
    for (int attempt = 0;; ++attempt) {
      try {
        if (attempt > 0) MakeFolder(ParentOf(path));
        return std::make_unique<LocalOutputFile>(path);
      } catch (const FileNotFoundError&) {
        if (attempt == 5) throw;
      }
    }
  }

  static std::string TemporaryPathBeside(const std::string& path) {
    return Cat(ParentOf(path), "/.", Hex(RandomBytes(12)), ".tmp");
  }

  template <typename WriteAndMove>
  static void ReplaceWith(const std::string& path, const WriteAndMove& write_and_move) {
    for (int attempt = 0;; ++attempt) {
      const TemporaryName temporary{TemporaryPathBeside(path)};
      if (write_and_move(temporary.path.c_str())) return;
      // A vacuum can take the temporary file for litter.
      if (errno != ENOENT || attempt == 5) ThrowSystemError("replace", path);
    }
  }

  void WriteSynced(const std::string& path, std::string_view content) {
    const auto file = Create(path);
    file->Write(content);
    file->Close();
  }

  void MakeFolder(const std::string& folder) {
    const std::string parent = ParentOf(folder);
    if (!Stat(parent)) MakeFolder(parent);
    if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) ThrowSystemError("create", folder);
    SyncFolder(parent);
  }
};

}  // namespace

std::shared_ptr<Storage> LocalStorage() {
  static const auto* const kStorage = new std::shared_ptr<Storage>(new LocalFileSystem);
  return *kStorage;
}

}  // namespace intarsia
