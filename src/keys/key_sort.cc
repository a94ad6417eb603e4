#include "keys/key_sort.h"

#include <algorithm>
#include <atomic>

#include "base/parallel.h"
#include "keys/key_order.h"

namespace intarsia {

SortedKeys SortByKey(const TimeSeriesKey& key, const Arrays& columns) {
  const ArrayPtr& index = columns[key.index_place()];
  const ArrayPtr sequence = key.spec.sequence_column ? columns.back() : nullptr;
  const Arrays entities(columns.begin(), columns.begin() + std::ssize(key.entities()));
  KeyOrder order = OrderByKey(*EncodeSortable(key.entities(), entities, index->length()),
                              Moments(index, sequence));

  const Moments buckets(Buckets(key).Starts(index), sequence);
  std::atomic<bool> repeats = false;
  const size_t count = order.ends.size();
  const size_t tasks = std::min(count, 8 * ThreadCount());
  ParallelFor(tasks, [&](size_t task) {
    for (size_t i = task * count / tasks; i < (task + 1) * count / tasks; ++i) {
      for (uint32_t at = order.begin(i) + 1; at < order.ends[i]; ++at) {
        if (buckets[order.rows[at]] == buckets[order.rows[at - 1]]) repeats = true;
      }
    }
  });
  return {std::move(order.rows), std::move(order.ends), repeats};
}

RowIndices SortedKeys::newest() const {
  RowIndices rows;
  for (const uint32_t end : entity_ends) rows.push_back(order[end - 1]);
  return rows;
}

std::vector<RowIndices> GroupByCode(std::span<const uint32_t> codes, uint32_t code_count,
                                    const RowIndices& order) {
  std::vector<RowIndices> groups(code_count);
  for (const uint32_t row : order) groups[codes[row]].push_back(row);
  return groups;
}

}  // namespace intarsia
