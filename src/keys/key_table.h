// The source side of the key join: a run of keys in memory, sorted, and a directory over them.
#pragma once

#include <arrow/buffer.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "keys/key_codec.h"

namespace intarsia {

// Each prefix has buckets in proportion to its keys, which divide the range of `last` evenly. So a
// key is found at once, as in a hash table, but neighbouring keys are neighbours in memory too, and
// a sorted file is matched by walking along. Clustered keys only make a bucket's search longer.
class KeyTable {
 public:
  struct Entry {
    int64_t last;
    uint32_t row;
    uint32_t hits;  // The target rows that it met, or kRepeated. Its bucket until it is sorted.
  };
  static constexpr uint32_t kRepeated = UINT32_MAX;
  static constexpr uint32_t kMaxRows = 1U << 31;

  struct Hits {
    RowIndices target_rows;  // Ascending.
    RowIndices source_rows;
  };

  void Add(const EncodedKeys& keys);

  uint32_t rows() const { return rows_; }
  // The most that it takes while it is built and probed.
  int64_t size_bytes() const;
  const ByteDictionary& prefixes() const { return prefixes_; }
  int64_t min_last() const { return min_last_; }
  int64_t max_last() const { return max_last_; }
  // Before Build. It holds a view of the prefixes.
  EncodedKeys Export(uint32_t first, uint32_t count) const;

  // Ends adding. Of rows with equal keys, all but the first, or the last, become kRepeated.
  void Build(bool last_wins);
  // Any thread may probe.
  Hits Probe(const EncodedKeys& targets);
  std::span<const Entry> EntriesOf(uint32_t code) const {
    return entries_.first(EndOf(code)).subspan(starts_[first_buckets_[code]]);
  }

 private:
  class Prober;
  struct Batch {
    uint32_t first_row;
    std::vector<uint32_t> codes;  // Of the prefixes.
    std::shared_ptr<arrow::Int64Array> last;
  };

  void ForEachKey(uint32_t begin, uint32_t end, const auto& visit) const;
  uint32_t BucketOf(uint32_t code, int64_t last) const;
  uint32_t EndOf(uint32_t code) const { return starts_[first_buckets_[code + 1]]; }
  // Returns where each part of 2^`part_bits` buckets begins, and where the last one ends.
  RowIndices Distribute(int part_bits, size_t parts);
  void SortPart(uint32_t first_bucket, uint32_t end_bucket, uint32_t begin, uint32_t end,
                bool last_wins);

  ByteDictionary prefixes_;
  std::vector<Batch> batches_;
  uint32_t rows_ = 0;
  int64_t min_last_ = INT64_MAX;
  int64_t max_last_ = INT64_MIN;
  int spare_bits_ = 0;        // Above the width of that range.
  RowIndices first_buckets_;  // Of each prefix. Until Build, the number of its keys.
  std::vector<std::unique_ptr<arrow::Buffer>> buffers_;
  std::span<uint32_t> starts_;  // Of each bucket, among the entries.
  std::span<Entry> entries_;
};

}  // namespace intarsia
