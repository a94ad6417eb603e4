// Cutting an index into buckets.
#pragma once

#include <cstdint>
#include <utility>

#include "base/arrays.h"
#include "base/calendar.h"
#include "base/time_zones.h"
#include "catalog/table_schema.h"
#include "intarsia/options.h"
#include "keys/clock_steps.h"

namespace intarsia {

class Buckets {
 public:
  // `type` is the index column's. Throws InputError for a granularity or zone that does not fit.
  Buckets(const IndexSpec& spec, const Type& type, BucketRule rule = BucketRule::kClock);
  // The table's own.
  explicit Buckets(const TimeSeriesKey& key)
      : Buckets(key.spec, key.index().type, key.bucket_rule) {}

  // Empty if both rules give these buckets. Otherwise it tells one numbering from another.
  std::string signature() const;

  // Buckets are numbered from the one that holds zero, or the epoch.
  int64_t NumberOf(int64_t value) const;
  int64_t StartOf(Int128 number) const;
  // The first and last index value of the bucket that holds `value`.
  std::pair<int64_t, int64_t> Around(int64_t value) const;
  // The first value of each row's bucket, in the column's own type.
  ArrayPtr Starts(const ArrayPtr& index) const;

  // Whether each of these buckets lies within one of the other's.
  bool NestsIn(const Buckets& other) const;
  // How many buckets it takes to span a length: a duration, or an integer, which counts index units
  // if those are integers and buckets if they are times. Throws InputError.
  int64_t CountIn(const std::string& length) const;

 private:
  bool is_calendar() const { return days_ > 0 || months_ > 0; }
  // The index value of a time on the clocks of the zone, if there is one.
  int64_t FromLocal(int64_t value) const;

  bool is_time_;
  int64_t unit_nanos_;
  int64_t step_ = 1;  // In index units, unless one of the next two is set.
  int64_t days_ = 0;
  int64_t months_ = 0;
  int64_t lead_days_ = 0;              // How long before the epoch bucket 0 begins.
  std::vector<int64_t> skipped_days_;  // They are no buckets.
  const TimeZone* zone_ = nullptr;
  std::shared_ptr<const ClockSteps> clock_;
};

}  // namespace intarsia
