// Decoding a flat column from plain or dictionary pages of format 1.
#pragma once

#include "base/arrays.h"
#include "parquet/parquet_file.h"

namespace intarsia {

// Null for any other chunk, and for a column that is not stored as we would store the type. Throws
// Malformed. With `run_ends`, it gives one value for each run of rows, and lists where those end.
ArrayPtr DecodeFlat(const ParquetFile& file, size_t group, const SchemaNode& column,
                    const Type& type, RowIndices* run_ends = nullptr);

}  // namespace intarsia
