#include "keys/key_partitions.h"

#include <array>
#include "base/parallel.h"
#include "base/short_bytes.h"

namespace intarsia {
namespace {

struct Placement {
  std::vector<uint8_t> partitions;
  RowIndices prefixes;  // In the keys' array of them. Neighbours with equal ones have the same.
};

Placement Place(const EncodedKeys& keys, int depth, bool is_by_prefix, size_t partition_count) {
  constexpr int64_t kSliceRows = 1 << 16;
  const int64_t count = keys.rows();
  Placement placement{std::vector<uint8_t>(count), RowIndices(count)};
  ParallelFor((count + kSliceRows - 1) / kSliceRows, [&](size_t slice) {
    const int64_t first = static_cast<int64_t>(slice) * kSliceRows;
    uint32_t prefix = 0;
    for (int64_t row = first; row < std::min(count, first + kSliceRows); ++row) {
      if (keys.prefix_of_row) {
        prefix = keys.prefix_of_row->Value(row);
      } else if (!SameBytes(keys.prefix->GetView(row), keys.prefix->GetView(prefix))) {
        prefix = static_cast<uint32_t>(row);
      }
      const uint64_t hash = MixBits(QuickHash(keys.prefix->GetView(prefix)) + depth,
                                    is_by_prefix ? 0 : keys.last->Value(row));
      placement.partitions[row] = (hash >> 40) & (partition_count - 1);
      placement.prefixes[row] = prefix;
    }
  });
  return placement;
}

// The prefixes of some rows, with most repeats left out, and the place of each row's among them.
// Scratch space is the join's bottleneck, and a time series has few prefixes.
std::pair<ArrayPtr, ArrayPtr> SharedPrefixes(const ArrayPtr& all, const RowIndices& prefixes,
                                             const RowIndices& rows) {
  std::array<uint32_t, 1 << 12> recent{};
  RowIndices kept = {prefixes[rows[0]]};
  RowIndices places(rows.size());
  std::ranges::transform(rows, places.begin(), [&](uint32_t row) { return prefixes[row]; });
  for (uint32_t& prefix : places) {
    uint32_t& place = recent[prefix % recent.size()];
    if (kept[place] != prefix) {
      place = static_cast<uint32_t>(kept.size());
      kept.push_back(prefix);
    }
    prefix = place;
  }
  return {TakeRows(all, kept), ArrayOf(std::move(places))};
}

}  // namespace

// With enough prefixes to fill them evenly, each keeps its rows together. A sorted file is then
// divided in runs, and matched by walking along. A prefix that is too large is divided below.
KeyPartitions::KeyPartitions(int depth, size_t prefix_count)
    : depth_(depth), is_by_prefix_(depth == 0 && prefix_count >= 512), files_(depth == 0 ? 64 : 8) {
  for (auto& file : files_) file = std::make_unique<Spill>();
}

void KeyPartitions::Add(JoinSide side, const KeyedRows& rows) {
  const Placement placement = Place(rows.keys, depth_, is_by_prefix_, size());
  std::vector<RowIndices> partitions(size());
  for (RowIndices& partition : partitions) partition.reserve(rows.keys.rows() * 9 / 8 / size());
  for (uint32_t row = 0; const uint8_t partition : placement.partitions)
    partitions[partition].push_back(row++);

  ParallelFor(size(), [&](size_t partition) {
    const RowIndices& own = partitions[partition];
    if (own.empty()) return;
    const auto [prefixes, places] = SharedPrefixes(rows.keys.prefix, placement.prefixes, own);
    Arrays batch = {ArrayOf<int64_t>({rows.unit}), prefixes, TakeRows(rows.keys.last, own), places};
    for (const ArrayPtr& column : rows.columns) batch.push_back(TakeRows(column, own));
    files_[partition]->Add(static_cast<int64_t>(side), batch);
  });
}

size_t KeyPartitions::BatchCount(JoinSide side, size_t partition) const {
  return files_[partition]->BatchCount(static_cast<int64_t>(side));
}

KeyedRows KeyPartitions::Read(JoinSide side, size_t partition, size_t batch) const {
  const Arrays arrays = files_[partition]->Read(static_cast<int64_t>(side), batch);
  return {{std::static_pointer_cast<arrow::LargeBinaryArray>(arrays[1]), AsInt64(*arrays[2]),
           std::static_pointer_cast<arrow::UInt32Array>(arrays[3])},
          {arrays.begin() + 4, arrays.end()},
          ValuesOf<int64_t>(*arrays[0])[0]};
}

}  // namespace intarsia
