// Sorting rows by a time-series key.
#pragma once

#include "keys/buckets.h"
#include "keys/key_codec.h"

namespace intarsia {

struct SortedKeys {
  RowIndices order;
  RowIndices entity_ends;         // Where each entity's part of `order` ends.
  bool repeats_a_bucket = false;  // Two rows have the same entity, bucket and sequence.

  // Each entity's last row.
  RowIndices newest() const;
};

// `columns` are those of the key.
SortedKeys SortByKey(const TimeSeriesKey& key, const Arrays& columns);

// The rows of each code, in their given order.
std::vector<RowIndices> GroupByCode(std::span<const uint32_t> codes, uint32_t code_count,
                                    const RowIndices& order);

}  // namespace intarsia
