// Deletion vectors: Roaring bitmaps in Puffin files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace intarsia {

// Ascending positions in a data file, each once.
using Positions = std::vector<int64_t>;

// Reads the blob that a manifest entry points at. Throws Malformed, also if it does not hold
// exactly `cardinality` positions.
Positions DecodeDeletionVector(std::string_view blob, int64_t cardinality);
std::string EncodeDeletionVector(const Positions& positions);

struct PuffinFile {
  std::string bytes;
  int64_t blob_offset;
  int64_t blob_length;
};

// A Puffin file that holds the deletion vector of one data file.
PuffinFile WriteDeletionVectorFile(const std::string& data_file, const Positions& positions);

}  // namespace intarsia
