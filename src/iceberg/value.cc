#include "iceberg/value.h"

#include <arrow/api.h>

#include <charconv>
#include <cmath>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "iceberg/json.h"
#include "iceberg/literal.h"

namespace intarsia {
namespace {

arrow::Decimal128 ToArrowDecimal(Int128 value) {
  return {static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)};
}

Int128 FromArrowDecimal(const arrow::Decimal128& value) {
  return (Int128{value.high_bits()} * (Int128{1} << 64)) + value.low_bits();
}

std::string ShortestTwosComplement(Int128 value) {
  std::string bytes;
  for (;; value >>= 8) {
    bytes.insert(bytes.begin(), static_cast<char>(value));
    if (value >= -128 && value <= 127) return bytes;
  }
}

template <typename T>
std::string FormatFloat(T value) {
  std::array<char, 64> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

template <typename Builder, typename Item>
void AppendAs(arrow::ArrayBuilder& builder, Item item) {
  Check(static_cast<Builder&>(builder).Append(item));
}

void AppendValue(arrow::ArrayBuilder& builder, const Value& value, const Type& type) {
  if (IsNull(value)) return Check(builder.AppendNull());
  switch (type.id) {
    case TypeId::kBoolean:
      return AppendAs<arrow::BooleanBuilder>(builder, std::get<bool>(value));
    case TypeId::kInt:
      return AppendAs<arrow::Int32Builder>(builder, static_cast<int32_t>(std::get<int64_t>(value)));
    case TypeId::kDate:
      return AppendAs<arrow::Date32Builder>(builder,
                                            static_cast<int32_t>(std::get<int64_t>(value)));
    case TypeId::kLong:
      return AppendAs<arrow::Int64Builder>(builder, std::get<int64_t>(value));
    case TypeId::kTime:
      return AppendAs<arrow::Time64Builder>(builder, std::get<int64_t>(value));
    case TypeId::kFloat:
      return AppendAs<arrow::FloatBuilder>(builder, static_cast<float>(std::get<double>(value)));
    case TypeId::kDouble:
      return AppendAs<arrow::DoubleBuilder>(builder, std::get<double>(value));
    case TypeId::kDecimal:
      return AppendAs<arrow::Decimal128Builder>(builder, ToArrowDecimal(std::get<Int128>(value)));
    case TypeId::kString:
    case TypeId::kBinary:
      return AppendAs<arrow::LargeBinaryBuilder, std::string_view>(builder,
                                                                   std::get<std::string>(value));
    case TypeId::kUuid:
    case TypeId::kFixed:
      if (std::ssize(std::get<std::string>(value)) != builder.type()->byte_width()) {
        throw Malformed(Cat("a value has the wrong length for ", ToString(type)));
      }
      return AppendAs<arrow::FixedSizeBinaryBuilder, std::string_view>(
          builder, std::get<std::string>(value));
    default:
      return AppendAs<arrow::TimestampBuilder>(builder, std::get<int64_t>(value));
  }
}

template <typename T>
T Parsed(std::optional<T> value, const Json& json) {
  if (!value) throw Malformed(Cat("the default ", Dump(json), " does not fit its type"));
  return *std::move(value);
}

Value PrimitiveFromJson(const Json& json, const Type& type) {
  if (type.id == TypeId::kBoolean) return As<bool>(json, "default");
  if (type.id == TypeId::kInt) return int64_t{As<int32_t>(json, "default")};
  if (type.id == TypeId::kLong) return As<int64_t>(json, "default");
  if (type.is_floating() && json.is_number()) return json.get<double>();
  const auto text = As<std::string>(json, "default");
  if (type.id == TypeId::kString) return text;
  if (type.id == TypeId::kUuid) return Parsed(ParseUuid(text), json);
  if (type.is_bytes()) return Parsed(ParseHex(text), json);
  if (type.is_floating() && AsciiLower(text) == "nan") return std::nan("");
  // Some writers give a time with no zone the offset of UTC.
  const Type as = type.id == TypeId::kTimestamp     ? Type{TypeId::kTimestampTz}
                  : type.id == TypeId::kTimestampNs ? Type{TypeId::kTimestampTzNs}
                                                    : type;
  auto typed = TypeLiteral({Literal::Kind::kString, text}, as);
  if (typed && typed->fit != TypedLiteral::Fit::kExact) typed.reset();
  return Parsed(typed, json).value;
}

Json DefaultOf(const Field& field, bool initial) {
  const std::string& text = initial ? field.initial_default : field.write_default;
  return text.empty() ? Json() : ParseJson(text);
}

void AppendJson(arrow::ArrayBuilder& builder, const Json& json, const Type& type, bool initial) {
  if (json.is_null()) return Check(builder.AppendNull());
  if (type.id == TypeId::kStruct) {
    auto& parent = static_cast<arrow::StructBuilder&>(builder);
    Check(parent.Append());
    for (int i = 0; i < std::ssize(type.fields); ++i) {
      const Field& child = type.fields[i];
      const auto given = json.find(std::to_string(child.id));
      AppendJson(*parent.field_builder(i), given != json.end() ? *given : DefaultOf(child, initial),
                 child.type, initial);
    }
  } else if (type.id == TypeId::kList) {
    auto& list = static_cast<arrow::LargeListBuilder&>(builder);
    Check(list.Append());
    for (const Json& item : AsArray(json, "default")) {
      AppendJson(*list.value_builder(), item, type.fields[0].type, initial);
    }
  } else if (type.id == TypeId::kMap) {
    auto& map = static_cast<arrow::MapBuilder&>(builder);
    const auto& keys = GetArray(json, "keys");
    const auto& values = GetArray(json, "values");
    if (keys.size() != values.size()) throw Malformed("a default map has a key with no value");
    Check(map.Append());
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i].is_null()) throw Malformed("a default map has a null key");
      AppendJson(*map.key_builder(), keys[i], type.fields[0].type, initial);
      AppendJson(*map.item_builder(), values[i], type.fields[1].type, initial);
    }
  } else {
    AppendValue(builder, PrimitiveFromJson(json, type), type);
  }
}

}  // namespace

bool IsNan(const Value& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

std::string EncodeValue(const Value& value, const Type& type) {
  if (const auto* bytes = std::get_if<std::string>(&value)) return *bytes;
  if (const auto* decimal = std::get_if<Int128>(&value)) return ShortestTwosComplement(*decimal);
  std::string out;
  if (type.id == TypeId::kBoolean) {
    PutFixed<uint8_t>(out, std::get<bool>(value) ? 1 : 0);
  } else if (type.id == TypeId::kFloat) {
    PutFixed(out, static_cast<float>(std::get<double>(value)));
  } else if (type.id == TypeId::kDouble) {
    PutFixed(out, std::get<double>(value));
  } else if (type.id == TypeId::kInt || type.id == TypeId::kDate) {
    PutFixed(out, static_cast<int32_t>(std::get<int64_t>(value)));
  } else {
    PutFixed(out, std::get<int64_t>(value));
  }
  return out;
}

Value DecodeValue(std::string_view bytes, const Type& type) {
  if (type.is_bytes()) return std::string(bytes);
  if (type.id == TypeId::kBoolean && bytes.size() == 1) return bytes[0] != 0;
  if (type.is_floating() && bytes.size() == 4) return double{LoadFixed<float>(bytes.data())};
  if (type.is_floating() && bytes.size() == 8) return LoadFixed<double>(bytes.data());
  if (type.is_integral() && bytes.size() == 8) return LoadFixed<int64_t>(bytes.data());
  if (type.is_integral() && bytes.size() == 4) {
    const int64_t scale = type.is_timestamp() ? kNanosPerDay / type.unit_nanos() : 1;
    int64_t value = 0;
    if (!__builtin_mul_overflow(LoadFixed<int32_t>(bytes.data()), scale, &value)) return value;
  }
  if (type.id == TypeId::kDecimal && !bytes.empty() && bytes.size() <= 16) {
    Int128 value = (bytes[0] & 0x80) != 0 ? -1 : 0;
    for (const char byte : bytes) value = (value * 256) + static_cast<uint8_t>(byte);
    return value;
  }
  return {};
}

std::string IdentityOf(const Values& values) {
  std::string out;
  for (const Value& value : values) {
    out += static_cast<char>(value.index());
    if (const auto* bytes = std::get_if<std::string>(&value)) {
      PutSized(out, *bytes);
    } else if (const auto* number = std::get_if<double>(&value)) {
      PutFixed(out, std::isnan(*number) ? std::nan("") : *number);
    } else if (const auto* integer = std::get_if<int64_t>(&value)) {
      PutFixed(out, *integer);
    } else if (const auto* decimal = std::get_if<Int128>(&value)) {
      PutFixed(out, *decimal);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      PutFixed(out, *flag);
    }
  }
  return out;
}

std::string FormatValue(const Value& value, const Type& type) {
  if (IsNull(value)) return "null";
  switch (type.id) {
    case TypeId::kBoolean:
      return std::get<bool>(value) ? "true" : "false";
    case TypeId::kInt:
    case TypeId::kLong:
      return std::to_string(std::get<int64_t>(value));
    case TypeId::kFloat:
      return FormatFloat(static_cast<float>(std::get<double>(value)));
    case TypeId::kDouble:
      return FormatFloat(std::get<double>(value));
    case TypeId::kDecimal:
      return ToArrowDecimal(std::get<Int128>(value)).ToString(type.scale);
    case TypeId::kDate:
      return FormatDate(std::get<int64_t>(value));
    case TypeId::kTime:
      return FormatTimeOfDay(
          std::clamp(std::get<int64_t>(value), INT64_MIN / 1000, INT64_MAX / 1000) * 1000);
    case TypeId::kString:
      return std::get<std::string>(value);
    case TypeId::kUuid:
      return FormatUuid(std::get<std::string>(value));
    case TypeId::kFixed:
    case TypeId::kBinary:
      return Hex(std::get<std::string>(value));
    default:
      return FormatTimestamp(Int128{std::get<int64_t>(value)} * type.unit_nanos()) +
             (type.is_zoned() ? "Z" : "");
  }
}

std::string QuoteValue(const Value& value, const Type& type) {
  std::string text = FormatValue(value, type);
  if (IsNull(value) || !type.is_bytes()) return text;
  const std::string_view shown = Utf8Prefix(text, 80);
  return Cat("'", shown, shown.size() < text.size() ? "...'" : "'");
}

Value ValueAt(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return {};
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      return static_cast<const arrow::BooleanArray&>(array).Value(row);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return int64_t{ValuesOf<int32_t>(array)[row]};
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      return ValuesOf<int64_t>(array)[row];
    case arrow::Type::FLOAT:
      return double{ValuesOf<float>(array)[row]};
    case arrow::Type::DOUBLE:
      return ValuesOf<double>(array)[row];
    case arrow::Type::DECIMAL128:
      return FromArrowDecimal(
          arrow::Decimal128(static_cast<const arrow::Decimal128Array&>(array).Value(row)));
    case arrow::Type::FIXED_SIZE_BINARY:
      return static_cast<const arrow::FixedSizeBinaryArray&>(array).GetString(row);
    case arrow::Type::LARGE_STRING:
    case arrow::Type::LARGE_BINARY:
      return static_cast<const arrow::LargeBinaryArray&>(array).GetString(row);
    default:
      throw Error(Cat("A ", array.type()->ToString(), " is not a single value."));
  }
}

ArrayPtr ArrayFromValues(const Values& values, const Type& type) {
  const auto builder = Unwrap(arrow::MakeBuilder(StoredType(type)));
  for (const Value& value : values) AppendValue(*builder, value, type);
  return Unwrap(builder->Finish());
}

ArrayPtr RepeatDefault(const Field& field, bool initial, int64_t count) {
  const Json json = DefaultOf(field, initial);
  if (json.is_null()) return NullArray(StoredType(field.type), count);
  const auto builder = Unwrap(arrow::MakeBuilder(StoredType(field.type)));
  AppendJson(*builder, json, field.type, initial);
  return TakeRows(Unwrap(builder->Finish()), RowIndices(count, 0));
}

ArrayPtr RepeatValue(const Value& value, const Type& type, int64_t count) {
  const ArrayPtr one = ArrayFromValues({value}, type);
  if (one->null_count() > 0 || !arrow::is_primitive(one->type_id()) ||
      one->type()->byte_width() != 8)
    return TakeRows(one, RowIndices(count, 0));
  return IntegersAs(std::vector(count, ValuesOf<int64_t>(*one)[0]), one->type());
}

std::optional<std::string> ParseUuid(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  return digits.size() == 32 ? ParseHex(digits) : std::nullopt;
}

}  // namespace intarsia
