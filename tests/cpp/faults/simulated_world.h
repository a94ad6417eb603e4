// A clock that moves only when it is told to, and random numbers from a seed.
#pragma once

#include <random>
#include <vector>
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
  std::unique_ptr<Timer> Every(int64_t period_us, std::function<void()> tick) override {
    auto timer = std::make_unique<SimulatedTimer>();
    timer->ticks = std::make_shared<Ticks>(Ticks{now_us_ + period_us, period_us, std::move(tick)});
    std::erase_if(timers_, [](const auto& other) { return other.expired(); });
    timers_.push_back(timer->ticks);
    return timer;
  }

  // Moves the clock on, and then has each timer that is due tick once, on this thread.
  void Advance(int64_t duration_ms) {
    now_us_ += duration_ms * 1000;
    for (const auto& timer : std::vector(timers_)) {
      const auto ticks = timer.lock();
      if (!ticks || ticks->due_us > now_us_) continue;
      ticks->due_us = now_us_ + ticks->period_us;
      ticks->tick();
    }
  }

  void FillRandom(std::span<char> bytes) override {
    for (char& byte : bytes) byte = static_cast<char>(random_());
  }

 private:
  struct Ticks {
    int64_t due_us;
    int64_t period_us;
    std::function<void()> tick;
  };
  struct SimulatedTimer : Timer {
    std::shared_ptr<Ticks> ticks;
  };

  std::vector<std::weak_ptr<Ticks>> timers_;
  int64_t now_us_;
  std::mt19937_64 random_;
  ClockAndRandom* outer_;
};

// The real world, in which nobody sleeps. A rival that runs inside our call would wait for our turn
// in vain.
class WorldWithoutPauses : public ClockAndRandom {
 public:
  WorldWithoutPauses() : outer_(ReplaceClockAndRandom(this)) {}
  ~WorldWithoutPauses() override { ReplaceClockAndRandom(outer_); }
  WorldWithoutPauses(const WorldWithoutPauses&) = delete;
  WorldWithoutPauses& operator=(const WorldWithoutPauses&) = delete;

  int64_t NowMicros() override { return real_.NowMicros(); }
  void Sleep(int64_t /*duration_us*/) override {}
  std::unique_ptr<Timer> Every(int64_t period_us, std::function<void()> tick) override {
    return real_.Every(period_us, std::move(tick));
  }
  void FillRandom(std::span<char> bytes) override { real_.FillRandom(bytes); }

 private:
  ClockAndRandom& real_ = CurrentClockAndRandom();
  ClockAndRandom* outer_;
};

// The minutes at which the parts of a run happen.
inline constexpr int kSetupMinute = 0;
inline constexpr int kOperationMinute = 60;
inline constexpr int kRivalMinute = 61;
inline constexpr int kRetryMinute = 90;
inline constexpr int kCheckMinute = 120;

}  // namespace intarsia
