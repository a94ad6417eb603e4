// Settling the names and types of the columns of several files.
#pragma once

#include <span>

#include "input/source_file.h"

namespace intarsia::input {

// The names that the options mention.
ColumnNames ExpectedNames(const ReadFileOptions& options);

// Completes the plan of every column, and returns the fields that they fill. Throws InputError.
arrow::FieldVector SettleColumns(std::span<SourceFile> files, const ReadFileOptions& options);

}  // namespace intarsia::input
