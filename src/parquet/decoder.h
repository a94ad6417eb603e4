// Decoding one column of one row group. Any number of threads may decode from one file.
#pragma once

#include "base/runs.h"
#include "iceberg/types.h"
#include "parquet/parquet_file.h"

namespace intarsia {

// The values in the field's stored form, with nested fields matched by id. Throws
// CorruptTableError.
ArrayPtr DecodeColumn(const ParquetFile& file, size_t group, size_t column, const Field& field);
// The same as runs, which costs far less where neighbouring rows share an entry of a dictionary.
Runs DecodeRuns(const ParquetFile& file, size_t group, size_t column, const Field& field);

// The Arrow types that the file's own schema stands for, with field ids as metadata.
arrow::FieldVector ArrowFieldsOf(const ParquetFile& file);

}  // namespace intarsia
