// The types of values that differ from file to file, or from row to row.
#pragma once

#include <string_view>

#include "base/arrays.h"

namespace intarsia::input {

// The narrowest type that holds the values of both, or null if there is none.
ArrowType CommonType(const ArrowType& a, const ArrowType& b);

// The common type of `type` and a valid JSON value.
ArrowType WidenToJson(const ArrowType& type, std::string_view json);

// Whether some part of it has met only nulls, empty arrays or empty objects.
bool HasUnknownPart(const arrow::DataType& type);

}  // namespace intarsia::input
