#include "keys/filled_buckets.h"

#include <algorithm>

#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"
#include "keys/key_order.h"

namespace intarsia {
namespace {

// Extends the last of the runs from `begin` on, if `run` begins inside it or just after it.
void Append(BucketRuns& runs, size_t begin, BucketRun run) {
  if (runs.size() > begin && run.first >= runs.back().first &&
      Int128{run.first} - 1 <= runs.back().last) {
    runs.back().last = std::max(runs.back().last, run.last);
  } else {
    runs.push_back(run);
  }
}

void SortAndJoin(BucketRuns& runs, size_t begin) {
  const auto own = std::span(runs).subspan(begin);
  if (std::ranges::is_sorted(own, {}, &BucketRun::first)) return;
  BucketRuns sorted(own.begin(), own.end());
  std::ranges::sort(sorted, {}, &BucketRun::first);
  runs.resize(begin);
  for (const BucketRun run : sorted) Append(runs, begin, run);
}

// The parts of sorted files mostly follow one another.
KeyOrder InKeyOrder(const arrow::LargeBinaryArray& keys) {
  const auto count = static_cast<uint32_t>(keys.length());
  KeyOrder order{RowsExcept(count)};
  order.ends.reserve(count);
  for (uint32_t next = 1; next <= count; ++next) {
    const int sign = next == count ? -1 : keys.GetView(next - 1).compare(keys.GetView(next));
    if (sign > 0) return OrderByKey(keys, Moments(ArrayOf(std::vector<int64_t>(count)), nullptr));
    if (sign < 0) order.ends.push_back(next);
  }
  return order;
}

}  // namespace

FilledBuckets FilledBuckets::Of(Runs entities, ArrayPtr index, const Buckets& buckets) {
  const auto has_nulls = [](const ArrayPtr& column) { return column->null_count() > 0; };
  if (has_nulls(index) || std::ranges::any_of(entities.columns, has_nulls)) {
    Arrays keys = {index};
    for (size_t i = 0; i < entities.columns.size(); ++i) keys.push_back(entities.Expand(i));
    const RowIndices valid = RowsWithoutNulls(keys, keys.size()).value();
    entities = entities.Take(valid);
    index = TakeRows(index, valid);
  }
  const auto values = AsInt64(*index);
  BucketRuns runs;
  for (uint32_t row = 0; uint32_t& end : entities.ends) {
    for (const size_t begin = runs.size(); row < end; ++row) {
      const int64_t number = buckets.NumberOf(values->Value(row));
      Append(runs, begin, {number, number});
    }
    end = static_cast<uint32_t>(runs.size());
  }
  return {std::move(entities), std::move(runs)};
}

FilledBuckets FilledBuckets::Merged(const Fields& entity_fields, std::vector<FilledBuckets> parts) {
  std::vector<std::pair<std::string, const FilledBuckets*>> by_first;
  size_t run_count = 0;
  for (const FilledBuckets& part : parts) {
    if (part.size() == 0) continue;
    by_first.emplace_back(
        EncodeSortable(entity_fields, SliceRows(part.entities.columns, 0, 1), 1)->GetString(0),
        &part);
    run_count += part.runs.size();
  }
  FilledBuckets merged;
  if (by_first.empty()) {
    for (const Field& field : entity_fields)
      merged.entities.columns.push_back(NullArray(StoredType(field.type), 0));
    return merged;
  }
  std::ranges::sort(by_first);
  std::vector<Arrays> batches;
  std::vector<std::span<const BucketRun>> runs_of;
  for (const auto& [first, part] : by_first) {
    batches.push_back(part->entities.columns);
    for (size_t i = 0; i < part->size(); ++i) runs_of.push_back(part->RunsOf(i));
  }
  const Arrays columns = ConcatenateColumns(std::move(batches));
  const KeyOrder order = InKeyOrder(*EncodeSortable(entity_fields, columns, std::ssize(runs_of)));
  RowIndices picks(order.ends.size());
  merged.runs.reserve(run_count);
  for (size_t entity = 0; entity < order.ends.size(); ++entity) {
    const size_t begin = merged.runs.size();
    picks[entity] = order.rows[order.begin(entity)];
    for (uint32_t at = order.begin(entity); at < order.ends[entity]; ++at) {
      for (const BucketRun run : runs_of[order.rows[at]]) Append(merged.runs, begin, run);
    }
    SortAndJoin(merged.runs, begin);
    if (merged.runs.size() > UINT32_MAX)
      throw InputError(
          "There are over 4 billion gaps. Ask about fewer entities, or longer buckets.");
    merged.entities.ends.push_back(static_cast<uint32_t>(merged.runs.size()));
  }
  merged.entities.columns = TakeRows(columns, picks);
  return merged;
}

FilledBuckets FilledBuckets::Only(const RowIndices& some_entities) const {
  FilledBuckets some{{TakeRows(entities.columns, some_entities)}};
  for (const uint32_t entity : some_entities) {
    std::ranges::copy(RunsOf(entity), std::back_inserter(some.runs));
    some.entities.ends.push_back(static_cast<uint32_t>(some.runs.size()));
  }
  return some;
}

}  // namespace intarsia
