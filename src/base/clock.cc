#include "base/clock.h"

#include <sys/random.h>
#include <unistd.h>
#include <atomic>
#include <chrono>
#include <thread>
#include "intarsia/errors.h"

namespace intarsia {
namespace {

class RealClockAndRandom : public ClockAndRandom {
 public:
  int64_t NowMicros() override {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
  }
  void Sleep(int64_t duration_us) override {
    std::this_thread::sleep_for(std::chrono::microseconds(duration_us));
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

}  // namespace intarsia
