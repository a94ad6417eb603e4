#include "base/clock.h"

#include <sys/random.h>
#include <unistd.h>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>
#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

class ThreadTimer : public Timer {
 public:
  ThreadTimer(std::chrono::microseconds period, std::function<void()> tick)
      : shared_(std::make_shared<Shared>()),
        thread_(std::make_unique<std::thread>(Run, shared_, period, std::move(tick))) {}

  ~ThreadTimer() override {
    // A forked child has no such thread. The thread's share of the lock is never given up there.
    if (getpid() != process_) {
      static_cast<void>(thread_.release());
      return;
    }
    std::unique_lock lock(shared_->mutex);
    shared_->stops = true;
    const bool is_ticking = shared_->is_ticking;
    lock.unlock();
    shared_->stopped.notify_all();
    // A tick may be waiting for something that this thread holds, such as Python's lock.
    is_ticking ? thread_->detach() : thread_->join();
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable stopped;
    bool stops = false;
    bool is_ticking = false;
  };

  static void Run(const std::shared_ptr<Shared>& shared, std::chrono::microseconds period,
                  const std::function<void()>& tick) {
    std::unique_lock lock(shared->mutex);
    for (auto due = std::chrono::steady_clock::now() + period;
         !shared->stopped.wait_until(lock, due, [&] { return shared->stops; });
         due = std::max(due + period, std::chrono::steady_clock::now())) {
      shared->is_ticking = true;
      lock.unlock();
      tick();
      lock.lock();
      shared->is_ticking = false;
    }
  }

  const pid_t process_ = getpid();
  std::shared_ptr<Shared> shared_;
  std::unique_ptr<std::thread> thread_;
};

class RealClockAndRandom : public ClockAndRandom {
 public:
  int64_t NowMicros() override {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
  }
  void Sleep(int64_t duration_us) override {
    std::this_thread::sleep_for(std::chrono::microseconds(duration_us));
  }
  std::unique_ptr<Timer> Every(int64_t period_us, std::function<void()> tick) override {
    return std::make_unique<ThreadTimer>(std::chrono::microseconds(period_us), std::move(tick));
  }

  // From the system each time, so that forked children never repeat their parent.
  void FillRandom(std::span<char> bytes) override {
    if (getentropy(bytes.data(), bytes.size()) != 0)
      throw Error("The system gave no random bytes.");
  }
};

std::atomic<ClockAndRandom*> replacement = nullptr;

}  // namespace

ClockAndRandom& CurrentClockAndRandom() {
  // Never destroyed, since workers outlive static destructors.
  static auto* const kReal = new RealClockAndRandom;
  ClockAndRandom* const replaced = replacement;
  return replaced != nullptr ? *replaced : *kReal;
}

ClockAndRandom* ReplaceClockAndRandom(ClockAndRandom* other) { return replacement.exchange(other); }

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  CurrentClockAndRandom().FillRandom(bytes);
  return bytes;
}

int64_t RandomPositiveLong() {
  uint64_t bits = 0;
  std::memcpy(&bits, RandomBytes(sizeof(bits)).data(), sizeof(bits));
  return static_cast<int64_t>(bits >> 1) | 1;
}

std::string RandomUuid() {
  std::string bytes = RandomBytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return FormatUuid(bytes);
}

std::string FormatUuid(std::string_view sixteen_bytes) {
  std::string text = Hex(sixteen_bytes);
  for (const size_t at : {20, 16, 12, 8}) {
    if (at < text.size()) text.insert(at, 1, '-');
  }
  return text;
}

int64_t NowMs() { return CurrentClockAndRandom().NowMicros() / 1000; }

}  // namespace intarsia
