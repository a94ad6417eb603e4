#include "base/fork_safe.h"

#include <pthread.h>

namespace intarsia {

std::mutex& ForkSafeMutex() {
  // Never destroyed, since workers may outlive static destructors.
  static std::mutex* const kMutex = [] {
    const auto unlock = [] { kMutex->unlock(); };
    auto* mutex = new std::mutex;
    pthread_atfork([] { ForkSafeMutex().lock(); }, unlock, unlock);
    return mutex;
  }();
  return *kMutex;
}

}  // namespace intarsia
