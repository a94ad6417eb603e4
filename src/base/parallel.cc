#include "base/parallel.h"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/progress.h"
#include "base/settings.h"

namespace intarsia {
namespace {

// Unwinds an item whose loop has already recorded the real exception.
struct Abandoned {};

struct Loop {
  const std::function<void(size_t)>& body;
  const size_t count;
  const Loop* const outer;
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error;  // Written only by the thread that sets `failed`.
  int helpers = 0;           // Guarded by the pool's mutex.

  void Fail() {
    if (!failed.exchange(true)) error = std::current_exception();
  }
  bool HasWork() const { return next < count && !failed; }
  bool IsInside(const Loop& other) const {
    return outer != nullptr && (outer == &other || outer->IsInside(other));
  }
};

thread_local const Loop* current_loop = nullptr;
thread_local bool is_worker = false;

void RunItems(Loop& loop) {
  const Loop* const before = current_loop;
  current_loop = &loop;
  try {
    for (size_t i = loop.next++; i < loop.count; i = loop.next++) {
      CheckInterrupt();
      loop.body(i);
    }
  } catch (...) {
    loop.Fail();
  }
  current_loop = before;
}

class Pool {
 public:
  // Never destroyed, since workers outlive static destructors. A forked child has none of the
  // threads, so it starts a pool of its own.
  static Pool& Get() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void Run(Loop& loop) {
    std::unique_lock lock(mutex_);
    while (workers_ + 1 < ThreadCount()) {
      std::thread([this, index = workers_] { Work(index); }).detach();
      ++workers_;
    }
    open_.push_back(&loop);
    changed_.notify_all();
    lock.unlock();
    RunItems(loop);
    lock.lock();
    std::erase(open_, &loop);
    while (loop.helpers > 0) {
      if (!HelpOnce(lock, &loop)) Wait(lock, loop);
    }
  }

 private:
  void Work(size_t index) {
    is_worker = true;
    std::unique_lock lock(mutex_);
    for (;;) {
      if (index + 1 >= ThreadCount() || !HelpOnce(lock, nullptr)) changed_.wait(lock);
    }
  }

  // A waiting caller helps only inside its own loop, so that it is free when that loop ends.
  bool HelpOnce(std::unique_lock<std::mutex>& lock, const Loop* inside) {
    const auto found = std::ranges::find_if(open_, [&](const Loop* loop) {
      return loop->HasWork() && (inside == nullptr || loop->IsInside(*inside));
    });
    if (found == open_.end()) return false;
    Loop& loop = **found;
    ++loop.helpers;
    lock.unlock();
    RunItems(loop);
    lock.lock();
    --loop.helpers;
    changed_.notify_all();
    return true;
  }

  void Wait(std::unique_lock<std::mutex>& lock, Loop& loop) {
    changed_.wait_for(lock, std::chrono::milliseconds(50));
    lock.unlock();
    try {
      CheckInterrupt();
    } catch (...) {
      loop.Fail();
    }
    lock.lock();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Loop*> open_;
  size_t workers_ = 0;
};

}  // namespace

size_t ThreadCount() { return static_cast<size_t>(Settings().threads); }

void CheckInterrupt() {
  for (const Loop* loop = current_loop; loop != nullptr; loop = loop->outer) {
    if (loop->failed) throw Abandoned{};
  }
  if (!is_worker) RunCallbacks();
}

void ParallelFor(size_t count, const std::function<void(size_t)>& body) {
  Loop loop{body, count, current_loop};
  if (count <= 1 || ThreadCount() == 1) {
    RunItems(loop);
  } else {
    Pool::Get().Run(loop);
  }
  if (loop.error) std::rethrow_exception(loop.error);
}

}  // namespace intarsia
