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

// The type of a new column that begins with these values: their own, with doubles for their numbers
// if those can hold them.
ArrowType TypeForValues(const ArrayPtr& values);
ArrowType TypeForCell(const std::shared_ptr<arrow::Scalar>& value);

}  // namespace intarsia
