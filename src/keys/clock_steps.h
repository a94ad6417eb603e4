// Buckets of hours, minutes or less, on the clock of a time zone.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/time_zones.h"

namespace intarsia {

// A bucket begins whenever the clock shows a multiple of the step, and when it is set into another
// bucket. Buckets are numbered without a gap, from the one that holds the epoch.
class ClockSteps {
 public:
  // `step` is in units of `unit_nanos`, like all values. Null if the buckets are those of UTC.
  static std::shared_ptr<const ClockSteps> Of(const TimeZone& zone, int64_t step,
                                              int64_t unit_nanos);

  ClockSteps(const TimeZone& zone, int64_t step, int64_t unit_nanos);

  int64_t NumberOf(int64_t value) const;
  Int128 StartOf(Int128 number) const;
  // It changes if an update of the zone database changes any bucket's number.
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  // From `begin` on, a value's bucket is (value + shift) / step.
  struct Period {
    Int128 begin;
    Int128 shift;
    Int128 first_new_number;  // All lower ones have begun before it.
  };

  const Period& PeriodOf(Int128 value) const;

  Int128 step_;
  std::vector<Period> periods_;
  uint64_t fingerprint_;
};

}  // namespace intarsia
