// Decoding a flat column from plain or dictionary pages of format 1.
#pragma once

#include "base/arrays.h"
#include "parquet/parquet_file.h"

namespace intarsia {

// Null for any other chunk, and for a column that is not stored as we would store the type. Throws
// Malformed.
ArrayPtr DecodeFlat(const ParquetFile& file, size_t group, const SchemaNode& column,
                    const Type& type);

}  // namespace intarsia
