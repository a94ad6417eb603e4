// Waiting for the lock on a folder.
#pragma once

#include "intarsia/storage.h"

namespace intarsia {

// Throws StorageError after a minute.
std::unique_ptr<FolderLock> LockFolder(Storage& storage, const std::string& folder, LockMode mode);

}  // namespace intarsia
