// The order of a time series: by entity, then by index, then by sequence.
#pragma once

#include <compare>
#include <memory>

#include "iceberg/value.h"

namespace intarsia {

using SortableBytes = std::shared_ptr<arrow::LargeBinaryArray>;

// Bytes that compare as the rows of these columns do. Null comes first and NaN last, and the two
// zeros are equal. Leaving out the last columns gives bytes that are no greater.
SortableBytes EncodeSortable(const Fields& fields, const Arrays& columns, int64_t rows);

// Where a row lies among those of its entity.
struct Moment {
  int64_t index = 0;
  int64_t sequence = 0;

  auto operator<=>(const Moment&) const = default;
};

// The moments of some rows. A null counts as the lowest value.
class Moments {
 public:
  Moments() = default;
  // `sequence` may be null.
  Moments(const ArrayPtr& index, const ArrayPtr& sequence);

  Moment operator[](size_t row) const {
    return {index_[row], sequence_ != nullptr ? sequence_[row] : 0};
  }
  // Whether no row in [begin, end) comes before the one above it.
  bool Ascend(uint32_t begin, uint32_t end) const;
  // The first row in [begin, end) that comes after `moment`, or `end`. They must ascend. It is
  // quickest if that row is near `begin`.
  uint32_t FirstAfter(Moment moment, uint32_t begin, uint32_t end) const;
  // The same for the first that does not come before it.
  uint32_t FirstFrom(Moment moment, uint32_t begin, uint32_t end) const;

 private:
  Arrays held_;
  const int64_t* index_ = nullptr;
  const int64_t* sequence_ = nullptr;
};

struct KeyOrder {
  RowIndices rows;  // In key order; those with equal keys stay in theirs.
  RowIndices ends;  // For each entity, where its part of `rows` ends.

  uint32_t begin(size_t entity) const { return entity == 0 ? 0 : ends[entity - 1]; }
};

// With `run_ends`, each of `entities` stands for a run of rows, and else for one.
KeyOrder OrderByKey(const arrow::LargeBinaryArray& entities, const Moments& moments,
                    const RowIndices* run_ends = nullptr);

}  // namespace intarsia
