// The clock and the random numbers, which a simulation replaces to make a run repeatable.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace intarsia {

class ClockAndRandom {
 public:
  virtual ~ClockAndRandom() = default;
  virtual int64_t NowMicros() = 0;  // Since the epoch.
  virtual void Sleep(int64_t duration_us) = 0;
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
