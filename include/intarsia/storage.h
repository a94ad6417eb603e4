// All of a table's I/O goes through Storage. Implementations are used from many threads at once,
// and fail with StorageError, or FileNotFoundError for a path that does not exist.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace intarsia {

class ObjectStore;

struct ByteRange {
  int64_t offset = 0;
  int64_t length = 0;
};

// Bytes that stay in memory for as long as it is held.
using Prefetched = std::shared_ptr<const void>;

class InputFile {
 public:
  virtual ~InputFile() = default;

  virtual const std::string& path() const = 0;
  virtual int64_t size() const = 0;
  // Fills `out` with exactly `length` bytes. Safe to call from several threads.
  virtual void Read(int64_t offset, int64_t length, char* out) const = 0;
  // Says what is about to be read, so that a remote file can fetch it all at once.
  virtual Prefetched Prefetch(const std::vector<ByteRange>& /*ranges*/) const { return nullptr; }
  // The memory that it takes while it is open.
  virtual int64_t held_bytes() const { return 0; }
};

// A new file, written front to back by one thread at a time.
class OutputFile {
 public:
  virtual ~OutputFile() = default;

  virtual void Write(std::string_view bytes) = 0;
  // Appends a range of another file. The default reads and writes it in blocks.
  virtual void Copy(const InputFile& source, int64_t offset, int64_t length);
  // Returns once the content is durable and readable. The name is durable after SyncFolder.
  virtual void Close() = 0;
  // The memory that it takes until it is closed.
  virtual int64_t held_bytes() const { return 0; }
};

struct FileStatus {
  bool is_folder = false;
  int64_t size_bytes = 0;
  int64_t modified_ms = 0;
};

enum class LockMode : uint8_t { kShared, kExclusive };

// Held until it is destroyed, or its process dies.
class FolderLock {
 public:
  virtual ~FolderLock() = default;
};

// What a storage can do, and what is cheap on it. The defaults are those of a disk.
struct StorageTraits {
  // Each call mostly waits. So we make many at once, fetch ahead, keep what never changes, and skip
  // a look that only serves to check.
  bool has_round_trips = false;
  // CreateIfAbsent is a write with a condition. The store may ignore that, and the request may be
  // sent twice.
  bool creates_by_condition = false;
  // TryLock excludes nobody, so a commit looks for rivals while it uploads its files.
  bool lacks_locks = false;
  // Its rules may forbid a listing, or a name, although the table can be written.
  bool has_policies = false;
};

class Storage {
 public:
  virtual ~Storage() = default;

  // By default, those of a disk or of an object store, so that a wrapper cannot pass one off as the
  // other.
  virtual StorageTraits traits() {
    if (object_store() == nullptr) return {};
    return {.has_round_trips = true,
            .creates_by_condition = true,
            .lacks_locks = true,
            .has_policies = true};
  }

  virtual std::shared_ptr<InputFile> Open(const std::string& path) = 0;
  // The same for a file of which about this many bytes at the end are read first.
  virtual std::shared_ptr<InputFile> OpenAtEnd(const std::string& path, int64_t /*last_bytes*/) {
    return Open(path);
  }
  virtual std::string ReadAll(const std::string& path);
  // An object store has no folders, so there it finds only files.
  virtual std::optional<FileStatus> Stat(const std::string& path) = 0;
  // The names directly inside a folder, in any order; none if it does not exist.
  virtual std::vector<std::string> List(const std::string& folder) = 0;

  // Creates a file with a name that nobody else uses, and the folders above it.
  virtual std::unique_ptr<OutputFile> Create(const std::string& path) = 0;
  // The same for a file that begins with the first `length` bytes of another, which the storage
  // shares or copies by itself. If it cannot, the result is null, and nothing is left behind.
  virtual std::unique_ptr<OutputFile> CreateFrom(const std::string& /*path*/,
                                                 const InputFile& /*source*/, int64_t /*length*/) {
    return nullptr;
  }
  // Makes the whole file appear in one step, or returns false if the name is taken. After an
  // error the file may exist.
  virtual bool CreateIfAbsent(const std::string& path, std::string_view content) = 0;
  // Replaces or creates the whole file in one step.
  virtual void Replace(const std::string& path, std::string_view content) = 0;
  // The same for a file that can be rebuilt: it need not survive a power cut, or survive it whole.
  virtual void ReplaceUnsynced(const std::string& path, std::string_view content) {
    Replace(path, content);
  }
  // Makes the names in a folder durable.
  virtual void SyncFolder(const std::string& folder) = 0;

  // Removes a file, a link or an empty folder. One that does not exist is no error.
  virtual void Delete(const std::string& path) = 0;

  // A lock that holds between processes, or null if others hold it in a way that excludes `mode`.
  // It keeps a vacuum from the files of a commit in flight. The default excludes nobody.
  // A file that is still being written cannot be locked either.
  virtual std::unique_ptr<FolderLock> TryLock(const std::string& /*folder*/, LockMode /*mode*/) {
    return std::make_unique<FolderLock>();
  }

  // The one spelling that all paths to the same place share, with links resolved.
  virtual std::string Canonical(const std::string& path) { return path; }
  // Whether a write that threw can still take effect afterwards, as a timed-out request can.
  virtual bool FailedWritesMayLandLater() const { return true; }
  // The store behind ObjectStorage, which can list a range of names and put off a write; else null.
  virtual ObjectStore* object_store() { return nullptr; }
};

// The local file system.
std::shared_ptr<Storage> LocalStorage();

}  // namespace intarsia
