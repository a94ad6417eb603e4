#include "iceberg/transform.h"

#include <arrow/api.h>

#include <array>
#include <bit>

#include "base/bytes.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

constexpr int64_t kNanosPerHour = 3600 * kNanosPerSecond;

uint32_t Murmur3(std::string_view bytes) {
  const auto scramble = [](uint32_t word) {
    return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  uint32_t hash = 0;
  size_t at = 0;
  for (; at + 4 <= bytes.size(); at += 4) {
    hash = (std::rotl(hash ^ scramble(LoadFixed<uint32_t>(&bytes[at])), 13) * 5) + 0xE6546B64U;
  }
  uint32_t tail = 0;
  for (size_t i = bytes.size(); i > at; --i)
    tail = (tail << 8) | static_cast<uint8_t>(bytes[i - 1]);
  hash ^= scramble(tail) ^ static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

Value Truncate(const Value& value, const Type& type, int64_t width) {
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return type.id == TypeId::kString ? std::string(Utf8Prefix(*bytes, width))
                                      : bytes->substr(0, width);
  }
  if (const auto* decimal = std::get_if<Int128>(&value)) {
    return FloorDiv<Int128>(*decimal, width) * width;
  }
  // At the low end of the type this wraps around, as it does in Java.
  const Int128 floor = FloorDiv<Int128>(std::get<int64_t>(value), width) * width;
  return type.id == TypeId::kInt ? int64_t{static_cast<int32_t>(floor)}
                                 : static_cast<int64_t>(floor);
}

Value IntegerOrNull(Int128 value) {
  return value >= INT64_MIN && value <= INT64_MAX ? Value(static_cast<int64_t>(value)) : Value();
}

}  // namespace

int32_t BucketHash(const Value& value, const Type& type) {
  const auto* integer = std::get_if<int64_t>(&value);
  if (integer == nullptr) return static_cast<int32_t>(Murmur3(EncodeValue(value, type)));
  const int64_t hashed = type.unit_nanos() == 1 ? FloorDiv<int64_t>(*integer, 1000) : *integer;
  return static_cast<int32_t>(Murmur3({reinterpret_cast<const char*>(&hashed), sizeof(hashed)}));
}

Transform::Transform(std::string name) : name_(std::move(name)) {
  constexpr std::array<std::string_view, 8> kNames = {"identity", "bucket", "truncate", "year",
                                                      "month",    "day",    "hour",     "void"};
  const std::string lower = AsciiLower(name_);
  const size_t bracket = lower.find('[');
  if (bracket != std::string::npos && lower.ends_with(']')) {
    argument_ = ParseInteger(lower.substr(bracket + 1, lower.size() - bracket - 2)).value_or(0);
  }
  const auto kind =
      static_cast<Kind>(std::ranges::find(kNames, lower.substr(0, bracket)) - kNames.begin());
  const bool takes_argument = kind == Kind::kBucket || kind == Kind::kTruncate;
  if (takes_argument ? argument_ > 0 && argument_ <= INT32_MAX : bracket == std::string::npos) {
    kind_ = kind;
  }
}

bool Transform::Accepts(const Type& source) const {
  if (kind_ == Kind::kVoid) return true;
  if (is_temporal()) {
    return source.is_timestamp() || (source.id == TypeId::kDate && kind_ != Kind::kHour);
  }
  if (kind_ == Kind::kTruncate) {
    return source.id == TypeId::kInt || source.id == TypeId::kLong ||
           source.id == TypeId::kDecimal || source.id == TypeId::kString ||
           source.id == TypeId::kBinary;
  }
  const bool hashable = source.is_integral() || source.is_bytes() || source.id == TypeId::kDecimal;
  if (kind_ == Kind::kBucket) return hashable;
  return kind_ == Kind::kIdentity &&
         (hashable || source.is_floating() || source.id == TypeId::kBoolean);
}

Type Transform::ResultType(const Type& source) const {
  if (kind_ == Kind::kDay) return {TypeId::kDate};
  if (kind_ == Kind::kUnknown) return {TypeId::kUnknown};
  return is_temporal() || kind_ == Kind::kBucket ? Type{TypeId::kInt} : source;
}

int64_t Transform::ApplyTemporal(int64_t value, const Type& source) const {
  if (kind_ == Kind::kHour) return FloorDiv(value, kNanosPerHour / source.unit_nanos());
  const int64_t day = FloorDiv(value, kNanosPerDay / source.unit_nanos());
  if (kind_ == Kind::kDay) return day;
  return kind_ == Kind::kMonth ? MonthOfDay(day) : FloorDiv<int64_t>(MonthOfDay(day), 12);
}

Value Transform::Apply(const Value& value, const Type& source) const {
  if (IsNull(value) || kind_ == Kind::kIdentity) return value;
  if (is_temporal()) return ApplyTemporal(std::get<int64_t>(value), source);
  if (kind_ == Kind::kBucket) return (BucketHash(value, source) & INT32_MAX) % argument_;
  return kind_ == Kind::kTruncate ? Truncate(value, source, argument_) : Value();
}

ArrayPtr Transform::Apply(const ArrayPtr& array, const Type& source) const {
  if (kind_ == Kind::kIdentity) return array;
  constexpr int64_t kBlockRows = 1 << 16;
  Arrays blocks;
  Values results;
  for (int64_t row = 0; row < array->length(); ++row) {
    results.push_back(Apply(ValueAt(*array, row), source));
    if (std::ssize(results) < kBlockRows) continue;
    blocks.push_back(ArrayFromValues(results, ResultType(source)));
    results.clear();
  }
  blocks.push_back(ArrayFromValues(results, ResultType(source)));
  return ConcatenateArrays(blocks);
}

Int128 Transform::StartNanos(int64_t result) const {
  if (kind_ == Kind::kHour) return Int128{result} * kNanosPerHour;
  const int64_t day =
      kind_ == Kind::kDay ? result : FirstDayOfMonth(kind_ == Kind::kYear ? result * 12 : result);
  return Int128{day} * kNanosPerDay;
}

std::pair<Value, Value> Transform::SourceBounds(const Value& lower, const Value& upper,
                                                const Type& source) const {
  if (!Accepts(source) || IsNull(lower) || IsNull(upper)) return {};
  if (kind_ == Kind::kIdentity) return {lower, upper};
  if (is_temporal()) {
    const int64_t first = std::get<int64_t>(lower);
    const int64_t last = std::get<int64_t>(upper);
    if (!std::in_range<int32_t>(first) || !std::in_range<int32_t>(last)) return {};
    // Old Java writers rounded times before 1970 towards zero, into the next partition.
    const Int128 begin = StartNanos(first <= 0 ? first - 1 : first);
    return {IntegerOrNull(FloorDiv<Int128>(begin, source.unit_nanos())),
            IntegerOrNull(FloorDiv<Int128>(StartNanos(last + 1) - 1, source.unit_nanos()))};
  }
  if (kind_ != Kind::kTruncate) return {};
  if (const auto* prefix = std::get_if<std::string>(&upper)) {
    // No UTF-8 text holds the byte FF; a binary may.
    return {lower, source.id == TypeId::kString ? Value(*prefix + '\xFF') : Value()};
  }
  if (const auto* decimal = std::get_if<Int128>(&upper)) {
    Int128 last = 0;
    return {lower, __builtin_add_overflow(*decimal, argument_ - 1, &last) ? Value() : Value(last)};
  }
  // A result that is no multiple of the width may have wrapped around from the low end.
  const int64_t last = std::get<int64_t>(upper);
  if (last % argument_ != 0 || last > INT64_MAX - argument_ ||
      (last <= INT32_MAX && last > INT32_MAX - argument_)) {
    return {};
  }
  return {lower, last + argument_ - 1};
}

std::string Transform::Describe(const Value& result, const Type& source) const {
  if (IsNull(result) || !is_temporal()) return FormatValue(result, ResultType(source));
  // "2024-03-01 12:00:00", cut after the transform's own unit.
  std::string text = FormatTimestamp(StartNanos(std::get<int64_t>(result)));
  constexpr std::array<size_t, 4> kCut = {15, 12, 9, 6};
  text.resize(text.size() - kCut.at(static_cast<size_t>(kind_) - static_cast<size_t>(Kind::kYear)));
  std::ranges::replace(text, ' ', '-');
  return text;
}

}  // namespace intarsia
