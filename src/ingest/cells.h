// The values of single rows as columns.
#pragma once

#include <arrow/scalar.h>

#include "base/arrays.h"
#include "iceberg/types.h"

namespace intarsia {

// Whether the value is certain to convert. It is a quick test that knows only the usual types.
bool PlainlyFits(const arrow::Scalar& value, const Field& field);

// In stored form. The values may have different types. Throws SchemaMismatchError.
ArrayPtr ColumnOfCells(const arrow::ScalarVector& values, const Field& field, int64_t first_row);

// The type of a new column that begins with this value: its own, with doubles for its numbers if
// they can hold them.
ArrowType TypeForCell(const std::shared_ptr<arrow::Scalar>& value);

}  // namespace intarsia
