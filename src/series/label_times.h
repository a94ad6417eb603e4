// The times of an as-of join's labels, as bounds on the table's index.
#pragma once

#include <optional>
#include <vector>

#include "base/arrays.h"
#include "base/calendar.h"
#include "iceberg/types.h"
#include "intarsia/options.h"

namespace intarsia {

// The labels may count in another unit than the index does; nothing is rounded.
class LabelTimes {
 public:
  // For each label, the index values that match it, both ends included.
  struct Bounds {
    std::vector<int64_t> earliest;  // Empty with no tolerance.
    std::vector<int64_t> latest;
    // Only if expressions are computed: each time as an index value, rounded down, and the
    // nanoseconds beyond that.
    std::vector<std::pair<int64_t, int64_t>> exact;
    RowIndices hopeless;  // The labels that are null, or beyond the range of the index.
  };

  // Throws SchemaMismatchError if such times cannot be compared, and InputError for a bad
  // tolerance.
  LabelTimes(const arrow::Field& column, const Field& index, const AsofOptions& options);

  // In index units.
  std::optional<int64_t> max_age() const;
  // Adds the bounds of these labels.
  void Add(const ArrayPtr& times, Bounds& bounds) const;

 private:
  ArrowType type_;
  std::optional<Field> duration_;  // Labels that are durations are converted to the index's unit.
  // All three are in one unit.
  int64_t label_step_ = 1;
  int64_t index_step_ = 1;
  std::optional<int64_t> tolerance_;
  int64_t unit_nanos_ = 1;  // That unit.
  bool allows_exact_;
  bool computes_;
};

}  // namespace intarsia
