// Rows filed in scratch space by the hash of their key.
#pragma once

#include "base/spill.h"
#include "keys/key_codec.h"

namespace intarsia {

struct KeyedRows {
  EncodedKeys keys;
  Arrays columns;
  int64_t unit = 0;  // Where they are from.
};

// Rows with equal keys meet in the same partition of any two that have the same depth. The next
// depth divides a partition again.
class KeyPartitions {
 public:
  explicit KeyPartitions(int depth) : depth_(depth) {}

  uint32_t size() const { return depth_ == 0 ? 64 : 8; }
  // Any thread may add and read. What one thread adds keeps its order.
  void Add(const KeyedRows& rows);
  size_t BatchCount(uint32_t partition) const { return spill_.BatchCount(partition); }
  KeyedRows Read(uint32_t partition, size_t batch) const;

 private:
  int depth_;
  Spill spill_;
};

}  // namespace intarsia
