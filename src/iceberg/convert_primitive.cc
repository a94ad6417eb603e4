// ConvertPrimitive, of convert.h.
#include <arrow/api.h>
#include <arrow/compute/api.h>

#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "iceberg/value.h"

namespace intarsia {
namespace {

[[noreturn]] void RefuseValue(const arrow::Array& array, int64_t row, const Message& why) {
  const std::string text = Unwrap(array.GetScalar(row))->ToString();
  throw Refusal{row, Cat("holds ", Utf8Prefix(text, 80), ", which ", why)};
}

[[noreturn]] void RefuseInexact(const arrow::Array& array, int64_t row, const Type& type) {
  RefuseValue(array, row, Cat("the type ", ToString(type), " cannot hold exactly"));
}

// The first row at which `holds` turns false. It must be false for the whole array.
template <typename Holds>
int64_t FirstBadRow(const arrow::Array& array, Holds&& holds) {
  int64_t begin = 0;
  for (int64_t length = array.length(); length > 1;) {
    const int64_t half = length / 2;
    const bool first_half_holds = holds(*array.Slice(begin, half));
    begin += first_half_holds ? half : 0;
    length = first_half_holds ? length - half : half;
  }
  return begin;
}

// Calls convert(value, row) for each non-null value.
template <typename From, typename To, typename Convert>
ArrayPtr MapValues(const arrow::Array& array, const Type& type, Convert&& convert) {
  const auto values = ValuesOf<From>(array);
  std::vector<To> out(values.size());
  const bool has_nulls = array.null_count() > 0;
  for (int64_t row = 0; row < array.length(); ++row) {
    if (!has_nulls || array.IsValid(row)) out[row] = convert(values[row], row);
  }
  return arrow::MakeArray(arrow::ArrayData::Make(
      StoredType(type), array.length(),
      {ValidityOf(array), arrow::Buffer::FromVector(std::move(out))}, array.null_count()));
}

template <typename To, typename From>
bool FitsExactly(From value) {
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    return std::in_range<To>(value);
  } else if constexpr (std::is_integral_v<From>) {
    const auto rounded = static_cast<To>(value);
    return FitsExactly<From>(rounded) && static_cast<From>(rounded) == value;
  } else if constexpr (std::is_integral_v<To>) {
    constexpr To kHalf = (std::numeric_limits<To>::max() / 2) + 1;
    constexpr From kEnd = 2 * static_cast<From>(kHalf);
    return value >= static_cast<From>(std::numeric_limits<To>::min()) && value < kEnd &&
           value == std::trunc(value);
  } else {
    return !std::isfinite(value) ||
           (std::abs(value) <= std::numeric_limits<To>::max() && static_cast<To>(value) == value);
  }
}

template <typename From, typename To>
ArrayPtr ConvertNumbersFrom(const ArrayPtr& array, const Type& type) {
  const ArrayPtr wide = CastArray(array, arrow::CTypeTraits<From>::type_singleton());
  return MapValues<From, To>(*wide, type, [&](From value, int64_t row) {
    if (!FitsExactly<To>(value)) RefuseInexact(*array, row, type);
    return static_cast<To>(value);
  });
}

template <typename To>
ArrayPtr ConvertNumbers(const ArrayPtr& array, const Type& type) {
  if (arrow::is_floating(array->type_id())) return ConvertNumbersFrom<double, To>(array, type);
  if (array->type_id() == arrow::Type::UINT64) return ConvertNumbersFrom<uint64_t, To>(array, type);
  return ConvertNumbersFrom<int64_t, To>(array, type);
}

// Arrow's safe cast, with the first value that it refuses.
ArrayPtr CastExactly(const ArrayPtr& array, const Type& type) {
  const auto cast = [&](const arrow::Array& part) {
    return arrow::compute::Cast(part, StoredType(type));
  };
  if (auto result = cast(*array); result.ok()) return *std::move(result);
  RefuseInexact(*array, FirstBadRow(*array, [&](const auto& part) { return cast(part).ok(); }),
                type);
}

// A decimal becomes the nearest float if that still reads as the same digits.
ArrayPtr DecimalsToFloats(const ArrayPtr& array, const Type& type) {
  const auto survives = [&](const arrow::Array& part) {
    const auto floats = Unwrap(arrow::compute::Cast(part, StoredType(type)));
    const auto back = arrow::compute::Cast(*CastArray(floats, arrow::utf8()), part.type());
    return back.ok() && (*back)->Equals(part);
  };
  if (!survives(*array)) RefuseInexact(*array, FirstBadRow(*array, survives), type);
  return CastArray(array, StoredType(type));
}

ArrayPtr ConvertToDecimal(const ArrayPtr& array, const Type& type) {
  if (arrow::is_decimal(array->type_id())) return CastExactly(array, type);
  const ArrayPtr whole = arrow::is_floating(array->type_id())
                             ? ConvertNumbers<int64_t>(array, Type{TypeId::kLong})
                             : array;
  return CastExactly(CastArray(whole, arrow::decimal128(20, 0)), type);
}

ArrayPtr ConvertNumber(const ArrayPtr& array, const Type& type) {
  if (type.id == TypeId::kDecimal) return ConvertToDecimal(array, type);
  if (arrow::is_decimal(array->type_id())) {
    return type.is_floating() ? DecimalsToFloats(array, type) : CastExactly(array, type);
  }
  if (type.id == TypeId::kInt) return ConvertNumbers<int32_t>(array, type);
  if (type.id == TypeId::kLong) return ConvertNumbers<int64_t>(array, type);
  if (type.id == TypeId::kFloat) return ConvertNumbers<float>(array, type);
  return ConvertNumbers<double>(array, type);
}

int64_t UnitNanosOf(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DATE32) return kNanosPerDay;
  if (type.id() == arrow::Type::DATE64) return 1'000'000;
  const auto unit = type.id() == arrow::Type::TIMESTAMP
                        ? static_cast<const arrow::TimestampType&>(type).unit()
                        : static_cast<const arrow::TimeType&>(type).unit();
  return NanosIn(unit);
}

template <typename From, typename To>
ArrayPtr ChangeUnit(const arrow::Array& array, const Type& type) {
  const int64_t from = UnitNanosOf(*array.type());
  const int64_t up = std::max<int64_t>(1, from / type.unit_nanos());
  const int64_t down = std::max<int64_t>(1, type.unit_nanos() / from);
  return MapValues<From, To>(array, type, [&](From value, int64_t row) {
    To scaled = 0;
    if (down > 1 && value % down != 0) {
      RefuseValue(array, row,
                  type.id == TypeId::kDate ? "is not a whole day"
                  : type.is_timestamp()
                      ? Cat("is finer than a microsecond. Round it, or load a new table of ",
                            Option("format_version", "3"))
                      : "is finer than a microsecond");
    }
    if (__builtin_mul_overflow(down > 1 ? value / down : value, up, &scaled)) {
      throw Refusal{row, Cat("holds ", FormatTimestamp(Int128{value} * from),
                             ", which is out of range for the type ", ToString(type))};
    }
    return scaled;
  });
}

ArrayPtr ConvertTemporal(const ArrayPtr& array, const Type& type) {
  const auto id = array->type_id();
  const bool is_date = id == arrow::Type::DATE32 || id == arrow::Type::DATE64;
  const bool zoned = id == arrow::Type::TIMESTAMP &&
                     !static_cast<const arrow::TimestampType&>(*array->type()).timezone().empty();
  const bool same_kind = type.id == TypeId::kTime
                             ? id == arrow::Type::TIME32 || id == arrow::Type::TIME64
                             : is_date || id == arrow::Type::TIMESTAMP;
  if (!same_kind) RefuseType(*array, type);
  if (zoned != type.is_zoned()) {
    const char* why = zoned ? "has a time zone, but the column has none. Remove the zone first"
                            : "has no time zone, but the column has one. Say which zone it is in, "
                              "as pyarrow.compute.assume_timezone does";
    for (int64_t row = 0; row < array->length(); ++row) {
      if (array->IsValid(row)) RefuseValue(*array, row, why);
    }
    RefuseType(*array, type);
  }
  if (type.id == TypeId::kDate) return ChangeUnit<int64_t, int32_t>(*array, type);
  if (array->type()->bit_width() == 32) return ChangeUnit<int32_t, int64_t>(*array, type);
  return ChangeUnit<int64_t, int64_t>(*array, type);
}

int64_t CountOfUnits(const arrow::Array& array, int64_t row, Int128 nanos, const Type& type) {
  const Int128 count = nanos / type.duration_nanos;
  if (count * type.duration_nanos != nanos || Saturate(count) != count)
    RefuseInexact(array, row, type);
  return static_cast<int64_t>(count);
}

ArrayPtr ConvertDurations(const ArrayPtr& array, const Type& type) {
  const int64_t from = NanosIn(static_cast<const arrow::DurationType&>(*array->type()).unit());
  if (from == type.duration_nanos) return Unwrap(array->View(arrow::int64()));
  return MapValues<int64_t, int64_t>(*array, type, [&](int64_t value, int64_t row) {
    return CountOfUnits(*array, row, Int128{value} * from, type);
  });
}

ArrayPtr ConvertIntervals(const arrow::Array& array, const Type& type) {
  using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;
  return MapValues<Interval, int64_t>(array, type, [&](Interval value, int64_t row) {
    if (value.months != 0)
      RefuseValue(array, row, "counts months, and they have no one length. Give it in days");
    return CountOfUnits(array, row, (Int128{value.days} * kNanosPerDay) + value.nanoseconds, type);
  });
}

// Other engines fail on text that is not UTF-8, and Arrow does not check what it is handed.
void CheckUtf8(const arrow::LargeStringArray& text) {
  if (text.length() == 0) return;
  const uint8_t* bytes = text.raw_data() + text.value_offset(0);
  const int64_t size = text.total_values_length();
  uint64_t all_bits = 0;
  int64_t at = 0;
  for (uint64_t word = 0; at + 8 <= size; at += 8) {
    std::memcpy(&word, bytes + at, 8);
    all_bits |= word;
  }
  for (; at < size; ++at) all_bits |= bytes[at];
  const auto valid = [](const arrow::Array& part) { return part.ValidateFull().ok(); };
  if ((all_bits & 0x8080808080808080) == 0 || valid(text)) return;
  throw Refusal{FirstBadRow(text, valid), "holds text that is not valid UTF-8"};
}

ArrayPtr ConvertBytes(const ArrayPtr& array, const Type& type) {
  const auto id = array->type_id();
  const bool is_text = arrow::is_string(id) || id == arrow::Type::STRING_VIEW;
  const bool is_binary = arrow::is_binary(id) || id == arrow::Type::BINARY_VIEW ||
                         id == arrow::Type::FIXED_SIZE_BINARY;
  if (type.id == TypeId::kString && is_text) {
    ArrayPtr text = CastArray(array, arrow::large_utf8());
    CheckUtf8(static_cast<const arrow::LargeStringArray&>(*text));
    return text;
  }
  if (type.id == TypeId::kBinary && is_binary) return CastArray(array, arrow::large_binary());
  // DuckDB hands UUIDs over as text.
  const bool uuid_text = type.id == TypeId::kUuid && is_text;
  if (type.id == TypeId::kString || (!is_binary && !uuid_text)) RefuseType(*array, type);

  const ArrayPtr bytes = CastArray(array, arrow::large_binary());
  const int width = StoredType(type)->byte_width();
  Values values;
  for (int64_t row = 0; row < bytes->length(); ++row) {
    auto* value = std::get_if<std::string>(&values.emplace_back(ValueAt(*bytes, row)));
    if (value != nullptr && uuid_text) *value = ParseUuid(*value).value_or("");
    if (value == nullptr || std::ssize(*value) == width) continue;
    if (uuid_text) RefuseValue(*array, row, "is not a UUID");
    throw Refusal{row, Cat("holds ", value->size(), " bytes, but its type is ", ToString(type))};
  }
  return ArrayFromValues(values, type);
}

}  // namespace

void RefuseType(const arrow::Array& array, const Type& type) {
  throw Refusal{-1, Cat("has the type ", array.type()->ToString(), ", which does not convert to ",
                        ToString(type), " without a cast")};
}

ArrayPtr ConvertPrimitive(const ArrayPtr& array, const Type& type) {
  if (type.id != TypeId::kString && array->type()->Equals(StoredType(type))) return array;
  if (type.is_bytes()) return ConvertBytes(array, type);
  if (type.id == TypeId::kDate || type.id == TypeId::kTime || type.is_timestamp()) {
    return ConvertTemporal(array, type);
  }
  if (type.is_duration() && array->type_id() == arrow::Type::DURATION)
    return ConvertDurations(array, type);
  if (type.is_duration() && array->type_id() == arrow::Type::INTERVAL_MONTH_DAY_NANO)
    return ConvertIntervals(*array, type);
  const bool is_number = arrow::is_numeric(array->type_id()) || arrow::is_decimal(array->type_id());
  // Whole numbers are counts, as other engines read them. A float is more likely seconds.
  if (!is_number || type.id == TypeId::kBoolean || type.id == TypeId::kUnknown ||
      (type.is_duration() && !arrow::is_integer(array->type_id()))) {
    RefuseType(*array, type);
  }
  return ConvertNumber(array, type);
}

}  // namespace intarsia
