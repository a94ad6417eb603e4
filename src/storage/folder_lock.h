// A lock on a folder that holds between processes, and that a process loses when it dies.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include "intarsia/storage.h"

namespace intarsia {

enum class LockMode : uint8_t { kShared, kExclusive };

// Held until it is destroyed.
class FolderLock {
 public:
  virtual ~FolderLock() = default;
};

// What a Storage also derives from if it has such locks.
class LocksFolders {
 public:
  virtual ~LocksFolders() = default;
  // Null if others hold the lock in a way that excludes `mode`.
  virtual std::unique_ptr<FolderLock> TryLock(const std::string& folder, LockMode mode) = 0;
};

// Waits for the lock, and throws StorageError after a minute. Null if the storage has no locks.
std::unique_ptr<FolderLock> LockFolder(Storage& storage, const std::string& folder, LockMode mode);

}  // namespace intarsia
