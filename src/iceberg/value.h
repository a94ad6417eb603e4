// Single values: bounds, partition values, defaults and the constants of filters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/arrays.h"
#include "base/calendar.h"
#include "iceberg/types.h"

namespace intarsia {

// A Type gives it meaning. Integers, dates and times are int64_t, floats are double, decimals are
// unscaled, and strings, UUIDs and binaries are bytes. Values of one type order as Iceberg's do.
using Value = std::variant<std::monostate, bool, int64_t, double, Int128, std::string>;
using Values = std::vector<Value>;

inline bool IsNull(const Value& value) { return std::holds_alternative<std::monostate>(value); }
bool IsNan(const Value& value);

// The specification's single-value binary form.
std::string EncodeValue(const Value& value, const Type& type);
// Takes the narrower form that a value had before its column was widened. Null if the bytes do not
// fit the type.
Value DecodeValue(std::string_view bytes, const Type& type);

// Bytes that are equal exactly when the values are: NaN equals NaN, and 0.0 is not -0.0.
std::string IdentityOf(const Values& values);

// As a person would write it, without quotes.
std::string FormatValue(const Value& value, const Type& type);
// For messages: quoted if it is text, and cut if it is long.
std::string QuoteValue(const Value& value, const Type& type);

// `array` has the stored form of a primitive type (see arrow_types.h).
Value ValueAt(const arrow::Array& array, int64_t row);
ArrayPtr ArrayFromValues(const Values& values, const Type& type);

// `count` copies of a default in the specification's JSON form; empty text is null. `initial`
// picks which default a struct's fields take. Throws Malformed.
ArrayPtr RepeatDefault(const Field& field, bool initial, int64_t count);
ArrayPtr RepeatValue(const Value& value, const Type& type, int64_t count);

std::optional<std::string> ParseUuid(std::string_view text);

}  // namespace intarsia
