#include "keys/clock_steps.h"

#include <map>
#include <mutex>

#include "base/fork_safe.h"
#include "base/hash.h"

namespace intarsia {

std::shared_ptr<const ClockSteps> ClockSteps::Of(const TimeZone& zone, int64_t step,
                                                 int64_t unit_nanos) {
  // Making one takes milliseconds, and every commit asks several times.
  static auto& made = *new std::map<std::tuple<const TimeZone*, int64_t, int64_t>,
                                    std::shared_ptr<const ClockSteps>>;
  const std::tuple key(&zone, step, unit_nanos);
  std::unique_lock lock(ForkSafeMutex());
  if (const auto found = made.find(key); found != made.end()) return found->second;
  lock.unlock();
  auto steps = std::make_shared<const ClockSteps>(zone, step, unit_nanos);
  if (steps->periods_.size() == 1 && steps->periods_[0].shift == 0) steps = nullptr;
  lock.lock();
  if (made.size() >= 32) made.clear();
  return made[key] = steps;
}

ClockSteps::ClockSteps(const TimeZone& zone, int64_t step, int64_t unit_nanos) : step_(step) {
  const Int128 second = kNanosPerSecond / unit_nanos;
  const std::vector<OffsetChange>& changes = OffsetChanges(zone);
  periods_.push_back({0, changes[0].offset_seconds * second, 0});
  for (size_t i = 1; i < changes.size(); ++i) {
    const Int128 at = changes[i].at_seconds * second;
    const Int128 clock_before = at - 1 + (changes[i - 1].offset_seconds * second);
    const Int128 clock = at + (changes[i].offset_seconds * second);
    const Int128 on_clock = FloorDiv(clock, step_);
    const bool begins_bucket = clock % step_ == 0 || on_clock != FloorDiv(clock_before, step_);
    const Int128 number_before = FloorDiv(at - 1 + periods_.back().shift, step_);
    const Int128 number = number_before + (begins_bucket ? 1 : 0);
    const Int128 shift = clock - at + ((number - on_clock) * step_);
    if (shift != periods_.back().shift) periods_.push_back({at, shift, number_before + 1});
  }
  const Int128 at_epoch = FloorDiv(PeriodOf(0).shift, step_);
  for (Period& period : periods_) {
    period.shift -= at_epoch * step_;
    period.first_new_number -= at_epoch;
  }
  fingerprint_ =
      HashBytes({reinterpret_cast<const char*>(periods_.data()), periods_.size() * sizeof(Period)});
}

const ClockSteps::Period& ClockSteps::PeriodOf(Int128 value) const {
  return *(
      std::ranges::upper_bound(periods_.begin() + 1, periods_.end(), value, {}, &Period::begin) -
      1);
}

int64_t ClockSteps::NumberOf(int64_t value) const {
  return Saturate(FloorDiv(value + PeriodOf(value).shift, step_));
}

Int128 ClockSteps::StartOf(Int128 number) const {
  const auto period = std::ranges::upper_bound(periods_.begin() + 1, periods_.end(), number, {},
                                               &Period::first_new_number) -
                      1;
  const Int128 start = (number * step_) - period->shift;
  return period == periods_.begin() ? start : std::max(start, period->begin);
}

}  // namespace intarsia
