// The clock and the random numbers, which a simulation replaces to make a run repeatable.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace intarsia {

// Ticks until it is destroyed. A tick that is under way may end after that.
class Timer {
 public:
  virtual ~Timer() = default;
};

class ClockAndRandom {
 public:
  virtual ~ClockAndRandom() = default;
  virtual int64_t NowMicros() = 0;  // Since the epoch.
  virtual void Sleep(int64_t duration_us) = 0;
  // Calls `tick` on another thread, first after one period. It must own what it uses, and not
  // throw.
  virtual std::unique_ptr<Timer> Every(int64_t period_us, std::function<void()> tick) = 0;
  virtual void FillRandom(std::span<char> bytes) = 0;
};

ClockAndRandom& CurrentClockAndRandom();
// Null restores the real one. Returns the one that was set before.
ClockAndRandom* ReplaceClockAndRandom(ClockAndRandom* other);

std::string RandomBytes(size_t count);
int64_t RandomPositiveLong();
std::string RandomUuid();
std::string FormatUuid(std::string_view sixteen_bytes);

int64_t NowMs();

}  // namespace intarsia
