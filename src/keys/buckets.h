// Cutting an index into buckets.
#pragma once

#include <cstdint>
#include <utility>

#include "base/arrays.h"
#include "iceberg/types.h"
#include "intarsia/options.h"

namespace intarsia {

class Buckets {
 public:
  // `type` is the index column's. Throws InputError for a granularity or zone that does not fit.
  Buckets(const IndexSpec& spec, const Type& type);

  // The first and last index value of the bucket that holds `value`.
  std::pair<int64_t, int64_t> Around(int64_t value) const;
  // The first value of each row's bucket, in the column's own type.
  ArrayPtr Starts(const ArrayPtr& index) const;

 private:
  int64_t StartOfCalendarBucket(int64_t bucket) const;

  int64_t unit_nanos_;
  int64_t step_ = 1;  // In index units, unless one of the next two is set.
  int64_t days_ = 0;
  int64_t months_ = 0;
  const void* zone_ = nullptr;  // A time_zone, whose header is too heavy to include here.
};

}  // namespace intarsia
