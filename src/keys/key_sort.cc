#include "keys/key_sort.h"

#include <algorithm>
#include <atomic>

#include <compare>
#include "base/parallel.h"

namespace intarsia {
namespace {

void SortByLast(std::span<uint32_t> rows, const int64_t* last) {
  std::vector<std::pair<int64_t, uint32_t>> pairs;
  pairs.reserve(rows.size());
  for (const uint32_t row : rows) pairs.emplace_back(last[row], row);
  std::ranges::sort(pairs);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = pairs[i].second;
}

}  // namespace

bool KeyIsBefore(const Values& a, const Values& b) {
  const auto order = [](const Value& x, const Value& y) -> std::weak_ordering {
    const auto* text = std::get_if<std::string>(&x);
    if (const auto* other = std::get_if<std::string>(&y); text && other) return *text <=> *other;
    if (x < y) return std::weak_ordering::less;
    return y < x ? std::weak_ordering::greater : IsNan(x) <=> IsNan(y);
  };
  return std::is_lt(
      std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), order));
}

// Counting by entity keeps each entity's rows in their order of arrival, which is mostly time
// order.
SortedKeys SortByKey(const KeyCodec& codec, const Arrays& columns, const Buckets& buckets) {
  const EncodedKeys keys = codec.Encode(columns);
  ByteDictionary entities;
  const std::vector<uint32_t> codes = CodesOf(*keys.prefix, entities);

  std::vector<Values> decoded;
  for (uint32_t code = 0; code < entities.size(); ++code) {
    decoded.push_back(codec.DecodePrefix(entities.At(code)));
  }
  RowIndices ranked = RowsExcept(entities.size());
  std::ranges::sort(ranked,
                    [&](uint32_t a, uint32_t b) { return KeyIsBefore(decoded[a], decoded[b]); });

  std::vector<uint32_t> counts(entities.size());
  for (const uint32_t code : codes) ++counts[code];
  std::vector<uint32_t> ends(entities.size());
  uint32_t next = 0;
  for (const uint32_t code : ranked) ends[code] = std::exchange(next, next + counts[code]);
  RowIndices order(codes.size());
  for (uint32_t row = 0; row < codes.size(); ++row) order[ends[codes[row]]++] = row;

  const auto starts = AsInt64(*buckets.Starts(columns.back()));
  const auto start_of = [&](uint32_t row) { return starts->Value(row); };
  std::atomic<bool> repeats = false;
  const size_t tasks = std::min<size_t>(entities.size(), 8 * ThreadCount());
  ParallelFor(tasks, [&](size_t task) {
    for (size_t code = task * counts.size() / tasks; code < (task + 1) * counts.size() / tasks;
         ++code) {
      const auto rows = std::span(order).subspan(ends[code] - counts[code], counts[code]);
      if (std::ranges::adjacent_find(rows, std::greater_equal(), start_of) == rows.end()) continue;
      SortByLast(rows, keys.last->raw_values());
      if (std::ranges::adjacent_find(rows, {}, start_of) != rows.end()) repeats = true;
    }
  });
  RowIndices newest;
  for (const uint32_t code : ranked) newest.push_back(order[ends[code] - 1]);
  return {std::move(order), std::move(newest), repeats};
}

std::vector<RowIndices> GroupByCode(std::span<const uint32_t> codes, uint32_t code_count,
                                    const RowIndices& order) {
  std::vector<RowIndices> groups(code_count);
  for (const uint32_t row : order) groups[codes[row]].push_back(row);
  return groups;
}

}  // namespace intarsia
