#include "iceberg/literal.h"

#include <charconv>
#include <cmath>

#include "base/text.h"
#include "base/time_text.h"

namespace intarsia {
namespace {

using Fit = TypedLiteral::Fit;

constexpr Int128 PowerOfTen(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

// `floor` is the constant rounded down to the type's step.
TypedLiteral FitInto(const Type& type, Int128 floor, bool exact) {
  const bool narrow = type.id == TypeId::kInt || type.id == TypeId::kDate;
  const bool decimal = type.id == TypeId::kDecimal;
  const Int128 max =
      decimal ? PowerOfTen(type.precision) - 1 : Int128{narrow ? INT32_MAX : INT64_MAX};
  if (floor > max) return {{}, Fit::kAboveAll};
  if (floor < (decimal ? -max : -max - 1)) return {{}, Fit::kBelowAll};
  return {decimal ? Value(floor) : Value(static_cast<int64_t>(floor)),
          exact ? Fit::kExact : Fit::kJustAbove};
}

// Digit by digit, since a double would round a long or a decimal.
std::optional<TypedLiteral> ExactNumber(std::string_view text, const Type& type) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const size_t e = std::min(text.size(), text.find_first_of("eE"));
  std::string_view exponent_text = e < text.size() ? text.substr(e + 1) : "0";
  if (exponent_text.starts_with('+')) exponent_text.remove_prefix(1);
  const auto exponent = ParseInteger(exponent_text);
  std::string digits(text.substr(0, e));
  const size_t point = std::min(digits.size(), digits.find('.'));
  digits.erase(point, 1);
  if (!exponent || digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) {
    return std::nullopt;
  }
  // Beyond this reach every digit is in the fraction, or the number is out of range.
  const int64_t reach = std::ssize(digits) + 40;
  const int64_t whole_digits =
      static_cast<int64_t>(point) + std::clamp(*exponent, -reach, reach) + type.scale;
  constexpr Int128 kLargestPower = PowerOfTen(37);
  Int128 magnitude = 0;
  bool exact = true;
  for (int64_t i = 0; i < std::max(whole_digits, std::ssize(digits)); ++i) {
    const int digit = i < std::ssize(digits) ? digits[i] - '0' : 0;
    if (i >= whole_digits) {
      exact = exact && digit == 0;
    } else if (magnitude >= kLargestPower) {
      return TypedLiteral{{}, negative ? Fit::kBelowAll : Fit::kAboveAll};
    } else {
      magnitude = (magnitude * 10) + digit;
    }
  }
  return FitInto(type, negative ? -magnitude - (exact ? 0 : 1) : magnitude, exact);
}

// The nearest value of the column's own type, so that `x = 0.1` finds a float's 0.1.
template <typename T>
std::optional<TypedLiteral> NearestFloat(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ptr != end || text.empty() || std::isnan(value)) return std::nullopt;
  if (parsed.ec == std::errc()) return TypedLiteral{double{value}};
  // Out of range: next to zero, or between the largest number and infinity.
  const bool negative = text.starts_with('-');
  const bool tiny = std::abs(std::strtold(std::string(text).c_str(), nullptr)) < 1;
  using Limits = std::numeric_limits<T>;
  const T above_zero = tiny ? 0 : Limits::max();
  const T below_zero = tiny ? -Limits::denorm_min() : -Limits::infinity();
  return TypedLiteral{double{negative ? below_zero : above_zero}, Fit::kJustAbove};
}

std::optional<TypedLiteral> Temporal(const std::string& text, const Type& type,
                                     const TimeZone* zone) {
  std::optional<Int128> nanos;
  if (type.id == TypeId::kTime) {
    nanos = ParseTimeOfDay(text);
  } else if (const auto parsed = ParseTimestamp(text);
             parsed && (type.is_zoned() || !parsed->has_offset)) {
    nanos = EarliestInstant(type.is_zoned() && !parsed->has_offset ? zone : nullptr, parsed->nanos);
  }
  if (!nanos) return std::nullopt;
  return FitInto(type, FloorDiv<Int128>(*nanos, type.unit_nanos()),
                 *nanos % type.unit_nanos() == 0);
}

// A count of the type's unit, seconds as ISO 8601 writes them (PT1.5S), or such as 15m.
std::optional<TypedLiteral> Length(std::string_view text, const Type& type) {
  if (auto count = ExactNumber(text, type)) return count;
  if (text.starts_with("PT") && text.ends_with('S')) {
    Type scaled = type;
    for (int64_t unit = type.duration_nanos; unit < kNanosPerSecond; unit *= 10) ++scaled.scale;
    return ExactNumber(text.substr(2, text.size() - 3), scaled);
  }
  try {
    const bool is_negative = text.starts_with('-');
    const Duration length = ParseDuration(text.substr(is_negative ? 1 : 0));
    if (length.months > 0) return std::nullopt;
    const int64_t nanos = (is_negative ? -1 : 1) * (length.nanos + (length.days * kNanosPerDay));
    return FitInto(type, FloorDiv(nanos, type.duration_nanos), nanos % type.duration_nanos == 0);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<TypedLiteral> TypeLiteral(const Literal& literal, const Type& type,
                                        const TimeZone* zone) {
  const std::string& text = literal.text;
  const bool is_string = literal.kind == Literal::Kind::kString;
  const bool is_bytes = literal.kind == Literal::Kind::kBytes;
  if (literal.kind == Literal::Kind::kBoolean) {
    return type.id == TypeId::kBoolean ? std::optional(TypedLiteral{text == "true"}) : std::nullopt;
  }
  if (type.id == TypeId::kUuid && is_string) {
    const auto uuid = ParseUuid(text);
    return uuid ? std::optional(TypedLiteral{*uuid}) : std::nullopt;
  }
  if (type.is_bytes()) {
    const int width = type.id == TypeId::kUuid ? 16 : type.length;
    const bool fits = (is_string || (is_bytes && type.id != TypeId::kString)) &&
                      (width == 0 || std::ssize(text) == width);
    return fits ? std::optional(TypedLiteral{text}) : std::nullopt;
  }
  if (is_bytes) return std::nullopt;
  if (type.is_duration()) return Length(text, type);
  if (type.id == TypeId::kFloat) return NearestFloat<float>(text);
  if (type.id == TypeId::kDouble) return NearestFloat<double>(text);
  if (type.id == TypeId::kInt || type.id == TypeId::kLong || type.id == TypeId::kDecimal) {
    return ExactNumber(text, type);
  }
  return is_string && type.is_integral() ? Temporal(text, type, zone) : std::nullopt;
}

}  // namespace intarsia
