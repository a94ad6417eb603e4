// Converting Arrow data to a field's stored form, when nothing is lost.
#pragma once

#include <cstdint>
#include <string>

#include "base/arrays.h"
#include "iceberg/types.h"
#include "intarsia/message.h"

namespace intarsia {

// Converts a user's column, matching nested fields by name. Throws SchemaMismatchError with the
// column, the row (counted from `first_row`) and the value.
ArrayPtr ConvertInput(const ArrayPtr& input, const Field& field, int64_t first_row);
// The same for a stored array of the type `from`. Durations keep their length; between a duration
// and a number, the count is kept.
ArrayPtr ConvertRetyped(const ArrayPtr& stored, const Type& from, const Field& to,
                        int64_t first_row);

// Converts a column that Arrow read from a data file, matching nested fields by their Parquet field
// ids; those that the file lacks take their initial default. Throws Malformed.
ArrayPtr ConvertStored(const ArrayPtr& column, const Field& field);

// Why a value or a type cannot be converted.
struct Refusal {
  int64_t row;       // -1 if it is the type
  Message reason;    // Follows the column's name: "holds 1.5, which is not a whole number"
  std::string path;  // ".a.b" inside the column
};

// The step of both for primitives, after dictionaries and extensions are gone. Throws Refusal.
ArrayPtr ConvertPrimitive(const ArrayPtr& array, const Type& type);

[[noreturn]] void RefuseType(const arrow::Array& array, const Type& type);

}  // namespace intarsia
