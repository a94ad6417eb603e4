#include "keys/key_partitions.h"

#include <array>
#include "base/parallel.h"
#include "base/short_bytes.h"

namespace intarsia {
namespace {

// The prefixes of some rows, with most repeats left out, and the place of each row's among them.
// Scratch space is the join's bottleneck, and a time series has few prefixes.
std::pair<ArrayPtr, ArrayPtr> SharedPrefixes(const EncodedKeys& keys, const RowIndices& rows,
                                             const std::vector<uint16_t>& hashes) {
  std::array<uint32_t, 1 << 13> recent{};  // Places, by the hash of their prefix.
  RowIndices kept;
  RowIndices places(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t own = keys.prefix_of_row ? keys.prefix_of_row->Value(rows[i]) : rows[i];
    uint32_t& place = recent[hashes[rows[i]] % recent.size()];
    if (i == 0 || (kept[place] != own &&
                   !SameBytes(keys.prefix->GetView(kept[place]), keys.prefix->GetView(own)))) {
      place = static_cast<uint32_t>(kept.size());
      kept.push_back(own);
    }
    places[i] = place;
  }
  return {TakeRows(keys.prefix, kept), ArrayOf(std::move(places))};
}

}  // namespace

void KeyPartitions::Add(const KeyedRows& rows) {
  constexpr int64_t kSliceRows = 1 << 16;
  const EncodedKeys& keys = rows.keys;
  const int64_t count = keys.rows();
  std::vector<uint16_t> prefix_hashes(count);
  std::vector<uint8_t> homes(count);
  ParallelFor((count + kSliceRows - 1) / kSliceRows, [&](size_t slice) {
    const int64_t first = static_cast<int64_t>(slice) * kSliceRows;
    for (int64_t row = first; row < std::min(count, first + kSliceRows); ++row) {
      const uint64_t hash = QuickHash(keys.PrefixOf(row));
      prefix_hashes[row] = hash >> 48;
      homes[row] = (MixBits(hash + depth_, keys.last->Value(row)) >> 40) & (size() - 1);
    }
  });
  std::vector<RowIndices> partitions(size());
  for (RowIndices& partition : partitions) partition.reserve(count * 9 / 8 / size());
  for (uint32_t row = 0; row < count; ++row) partitions[homes[row]].push_back(row);

  ParallelFor(size(), [&](size_t partition) {
    const RowIndices& own = partitions[partition];
    if (own.empty()) return;
    const auto [prefixes, places] = SharedPrefixes(keys, own, prefix_hashes);
    Arrays batch = {ArrayOf<int64_t>({rows.unit}), prefixes, TakeRows(keys.last, own), places};
    for (const ArrayPtr& column : rows.columns) batch.push_back(TakeRows(column, own));
    spill_.Add(static_cast<int64_t>(partition), batch);
  });
}

KeyedRows KeyPartitions::Read(uint32_t partition, size_t batch) const {
  const Arrays arrays = spill_.Read(partition, batch);
  return {{std::static_pointer_cast<arrow::LargeBinaryArray>(arrays[1]), AsInt64(*arrays[2]),
           std::static_pointer_cast<arrow::UInt32Array>(arrays[3])},
          {arrays.begin() + 4, arrays.end()},
          ValuesOf<int64_t>(*arrays[0])[0]};
}

}  // namespace intarsia
