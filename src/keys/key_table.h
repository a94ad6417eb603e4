// The source side of the key join: a run of keys in memory, and a hash table over them.
#pragma once

#include <arrow/buffer.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "keys/key_codec.h"

namespace intarsia {

class KeyTable {
 public:
  // 16 bytes, so that comparing a key and counting its hit touch one cache line.
  struct Entry {
    int64_t last;
    uint32_t code;  // Of its prefix.
    uint32_t hits;  // The target rows that it met, or kRepeated.
  };
  static constexpr uint32_t kRepeated = UINT32_MAX;
  static constexpr uint32_t kMaxRows = 1U << 31;

  struct Hits {
    RowIndices target_rows;  // Ascending.
    RowIndices source_rows;
  };

  void Add(const EncodedKeys& keys);

  uint32_t rows() const { return rows_; }
  // What it takes once built and probed.
  int64_t size_bytes() const;
  const ByteDictionary& prefixes() const { return prefixes_; }
  const Entry& At(uint32_t row) const { return blocks_[row >> kBlockBits][row & kBlockMask]; }
  // It holds a view of the prefixes.
  EncodedKeys Export(uint32_t first, uint32_t count) const;

  // Ends adding. Of rows with equal keys, all but the first, or the last, become kRepeated.
  void Build(bool last_wins);
  // Any thread may probe.
  Hits Probe(const EncodedKeys& targets);

 private:
  static constexpr int kBlockBits = 17;
  static constexpr uint32_t kBlockMask = (1U << kBlockBits) - 1;
  // A slot holds a row's number plus 1, and in the bits that are left a tag from its key's hash, so
  // that a probe seldom looks at the entry of another key.
  static constexpr uint32_t kFree = 0;
  struct Place {
    size_t slot;
    uint32_t tag;
  };

  Entry& Mutable(uint32_t row) { return blocks_[row >> kBlockBits][row & kBlockMask]; }
  uint32_t RowIn(uint32_t held) const { return (held & row_mask_) - 1; }
  size_t After(size_t slot) const { return slot + 1 == slots_.size() ? 0 : slot + 1; }
  Place HomeOf(uint32_t code, int64_t last) const;
  // Moves on to a slot that is free or has the tag, and returns what it holds.
  uint32_t Seek(Place& place) const;
  void Insert(uint32_t row, Place place, bool last_wins);
  // What the key's slot holds.
  uint32_t Find(uint32_t code, int64_t last, Place place) const;

  ByteDictionary prefixes_;
  std::vector<std::unique_ptr<arrow::Buffer>> buffers_;
  std::vector<Entry*> blocks_;
  uint32_t rows_ = 0;
  std::span<uint32_t> slots_;
  uint32_t row_mask_ = 0;
};

}  // namespace intarsia
