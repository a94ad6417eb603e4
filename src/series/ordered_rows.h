// Rows of a time series in key order, and merging several such.
#pragma once

#include <string>
#include <vector>

#include "series/key_shape.h"

namespace intarsia {

// A place in key order.
struct KeyPlace {
  std::string entity;  // In sortable bytes.
  Moment moment{INT64_MIN, INT64_MIN};

  auto operator<=>(const KeyPlace&) const = default;
};

struct OrderedRows {
  Runs entities;       // One run for each.
  SortableBytes keys;  // Of those runs.
  Arrays columns;      // Those of the key's moment, and then the others.
  Moments moments;
  // As RankOf gives them: one for all rows, unless there is one for each.
  int64_t rank = 0;
  ArrayPtr ranks;

  uint32_t size() const { return entities.rows(); }
  int64_t size_bytes() const;
  size_t RunOf(uint32_t row) const;
  KeyPlace PlaceOf(uint32_t row) const;
  uint32_t CountBefore(const KeyPlace& place) const;
};

// `columns` begin with those of the moment. Rows that are out of order are sorted.
OrderedRows PutInOrder(const KeyShape& shape, Runs entities, Arrays columns, int64_t rank);

struct OrderedSlice {
  const OrderedRows* rows;
  uint32_t begin;
  uint32_t end;
};

// There is at least one slice, and none is empty. Single rows are compared only where an entity's
// times overlap.
OrderedRows MergeSlices(const KeyShape& shape, const std::vector<OrderedSlice>& slices,
                        bool keeps_ranks);

}  // namespace intarsia
