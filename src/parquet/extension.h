// Extending a file: its first bytes stay where they are, and new chunks and a footer follow. That
// pays where the storage can share or copy those bytes by itself.
#pragma once

#include <optional>
#include <vector>

#include "parquet/parquet_file.h"

namespace intarsia {

// Ends the name of an extended file that may hold dead bytes, such as chunks that were replaced.
inline constexpr const char* kAmendedSuffix = "-amended.parquet";

// The start of an old file, with which a new one begins.
struct Body {
  int64_t size_bytes = 0;
  bool may_have_dead_bytes = false;
};

// `stays` says of each column whether all its chunks will be used again. Nothing if too much could
// be dead, or if some reader would lose row groups.
std::optional<Body> BodyToKeep(const ParquetFile& file, const std::vector<bool>& stays);

// Java gives a row group to the split that holds this place, and drops it if none does. `offset` is
// that of its first chunk.
inline int64_t MidpointOf(int64_t offset, int64_t size_bytes) { return offset + (size_bytes / 2); }

// Those among its chunks that the footer does not name. Throws CorruptTableError.
int64_t DeadBytesOf(const ParquetFile& file);

}  // namespace intarsia
