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

enum class JoinSide : uint8_t { kSource, kTarget };

// Rows with equal keys meet in one partition. Those of the next depth divide it again.
class KeyPartitions {
 public:
  // `prefix_count` is that of the first rows.
  KeyPartitions(int depth, size_t prefix_count);

  size_t size() const { return files_.size(); }
  // Any thread may add and read. What one thread adds keeps its order.
  void Add(JoinSide side, const KeyedRows& rows);
  size_t BatchCount(JoinSide side, size_t partition) const;
  KeyedRows Read(JoinSide side, size_t partition, size_t batch) const;
  // Frees its scratch space, which then need never reach the disk.
  void Release(size_t partition) { files_[partition].reset(); }

 private:
  int depth_;
  bool is_by_prefix_;
  std::vector<std::unique_ptr<Spill>> files_;
};

}  // namespace intarsia
