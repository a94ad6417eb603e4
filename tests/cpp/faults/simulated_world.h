// A clock that moves only when it is told to, and random numbers from a seed.
#pragma once

#include <random>
#include "base/clock.h"

namespace intarsia {

// Stands in for the real world for the life of the object.
class SimulatedWorld : public ClockAndRandom {
 public:
  // `minute` sets the clock, and seeds the random numbers.
  explicit SimulatedWorld(int minute)
      : now_us_(1'700'000'000'000'000 + (minute * int64_t{60'000'000})),
        random_(minute),
        outer_(ReplaceClockAndRandom(this)) {}
  ~SimulatedWorld() override { ReplaceClockAndRandom(outer_); }
  SimulatedWorld(const SimulatedWorld&) = delete;
  SimulatedWorld& operator=(const SimulatedWorld&) = delete;

  int64_t NowMicros() override { return now_us_; }
  void Sleep(int64_t /*duration_us*/) override {}
  void FillRandom(std::span<char> bytes) override {
    for (char& byte : bytes) byte = static_cast<char>(random_());
  }

 private:
  int64_t now_us_;
  std::mt19937_64 random_;
  ClockAndRandom* outer_;
};

// The minutes at which the parts of a run happen.
inline constexpr int kSetupMinute = 0;
inline constexpr int kOperationMinute = 60;
inline constexpr int kRivalMinute = 61;
inline constexpr int kRetryMinute = 90;
inline constexpr int kCheckMinute = 120;

}  // namespace intarsia
