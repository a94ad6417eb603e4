// What the cells of a text file mean.
#pragma once

#include "base/arrays.h"
#include "input/csv_blocks.h"

namespace intarsia {

// The narrowest type that fits the column's cells in this block and those that gave `so_far`,
// which starts as the null type.
ArrowType WidenCsvType(const ArrowType& so_far, const CsvBlock& block, int32_t column);

// The cells as `type`, or as text if it is not one that cells are parsed into. Throws Unreadable.
ArrayPtr ParseCsvColumn(const CsvBlock& block, int32_t column, const ArrowType& type);

}  // namespace intarsia
