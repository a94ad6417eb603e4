// Computing aggregates. A *cell* is one entity's rows in one bucket, or some of them, and its
// *summary* is all that an aggregate needs to know of those rows.
#pragma once

#include <arrow/type.h>

#include <cmath>
#include <span>
#include <vector>

#include "keys/key_codec.h"
#include "series/aggregate.h"

namespace intarsia {

struct CellBucket {
  int64_t number;
  int64_t start;
  // The part of the bucket that was asked for, with both ends included. The rows on each side of
  // the range form a cell too, which gives no result. The one before has the first bucket's start.
  int64_t first;
  int64_t last;
  int64_t is_in_range;
};

// Plain structs as an array, so that they are sliced and joined like any column.
template <typename T>
ArrayPtr Packed(std::vector<T> items) {
  const int64_t count = std::ssize(items);
  return std::make_shared<arrow::FixedSizeBinaryArray>(arrow::fixed_size_binary(sizeof(T)), count,
                                                       arrow::Buffer::FromVector(std::move(items)));
}

// One summary for each cell; `ends` says where their rows end. A count of rows takes any `values`.
ArrayPtr Summarize(const Aggregate& aggregate, const ArrayPtr& values, const ArrayPtr& times,
                   const RowIndices& ends);

// One summary for each run of summaries, which follow one another in time.
ArrayPtr MergeSummaries(const Aggregate& aggregate, const ArrayPtr& summaries,
                        const RowIndices& ends);

struct CellResults {
  ArrayPtr values;
  // For the empty buckets after each cell. Null unless a value holds through them.
  ArrayPtr values_after;
  // Whether the cell has values of its own, on which the results of other buckets may rest.
  std::vector<bool> is_anchor;
  // The cells before the range whose value holds only to the end of its first bucket. Ascending.
  RowIndices hold_briefly;
};

// `entity_ends` says where each entity's cells end. Throws QueryError if a result is too large.
CellResults ResultsOf(const Aggregate& aggregate, const ArrayPtr& summaries,
                      std::span<const CellBucket> buckets, const RowIndices& entity_ends);

// Integers beyond 2^53 are rounded.
ArrayPtr AsDoubles(const ArrayPtr& numbers);

// NaN is above every number.
template <typename T>
bool IsAbove(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) return !(a <= b) && !std::isnan(b);
  return a > b;
}

// Calls visit(value_at) with a function that gives each row of a primitive type as IsAbove takes
// it.
void VisitOrdered(const ArrayPtr& values, const Type& type, const auto& visit) {
  if (type.is_floating()) {
    const ArrayPtr doubles = AsDoubles(values);
    visit([numbers = ValuesOf<double>(*doubles)](uint32_t row) { return numbers[row]; });
  } else if (type.is_integral()) {
    visit([numbers = AsInt64(*values)](uint32_t row) { return numbers->Value(row); });
  } else {
    visit([&](uint32_t row) { return ValueAt(*values, row); });
  }
}

// Nothing stands for a null.
ArrayPtr DoublesOf(const std::vector<std::optional<double>>& values);

}  // namespace intarsia
