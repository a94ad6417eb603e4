#include "storage/folder_lock.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {

std::unique_ptr<FolderLock> LockFolder(Storage& storage, const std::string& folder, LockMode mode) {
  constexpr int64_t kPauseUs = 2000;
  constexpr int64_t kMaxWaitUs = 60'000'000;

  for (int64_t waited_us = 0; waited_us < kMaxWaitUs; waited_us += kPauseUs) {
    if (auto lock = storage.TryLock(folder, mode)) return lock;
    CurrentClockAndRandom().Sleep(kPauseUs);
    CheckInterrupt();
  }
  throw StorageError(Cat("Another process has held the lock on ", folder, " for a minute, to ",
                         mode == LockMode::kShared ? "vacuum or drop the table" : "commit",
                         ". If it is suspended, resume or end it, and try again."),
                     folder);
}

}  // namespace intarsia
