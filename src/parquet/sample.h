// Choosing the encoding and the codec of a chunk from a sample of its values.
#pragma once

#include <optional>
#include <string_view>
#include "base/arrays.h"

namespace intarsia {

// The values whose bytes decide: those of a primitive, or of the items of lists.
class Sample {
 public:
  explicit Sample(ArrayPtr values);

  // About how many distinct values there are, or nothing if they are too many for a dictionary.
  std::optional<int64_t> DictionaryEntries() const;
  // Random floats and compressed blobs lose a few percent, at the cost of most of a write and read.
  bool Shrinks() const;

 private:
  bool is_usable() const { return is_bytes_ || width_ > 0; }
  std::string_view Block() const;  // From the middle of the bytes.
  double CompressedShare() const;
  std::string_view BytesOf(int64_t row, int64_t count) const;

  ArrayPtr values_;
  bool is_bytes_;
  int64_t width_;
};

}  // namespace intarsia
