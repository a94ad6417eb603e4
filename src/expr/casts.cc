#include "expr/casts.h"

#include <arrow/compute/api.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "expr/kernels.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

namespace cp = arrow::compute;

[[noreturn]] void RefuseMix(const Type& a, const Type& b) {
  throw TypeFailure{Cat("the types ", ToString(a), " and ", ToString(b),
                        " do not go together. CAST one of them")};
}

int64_t OffsetSecondsAt(const TimeZone* zone, int64_t value, int64_t unit_nanos) {
  if (zone == nullptr) return 0;
  const auto& changes = OffsetChanges(*zone);
  const auto after = std::ranges::upper_bound(changes.begin() + 1, changes.end(),
                                              FloorDiv(value, kNanosPerSecond / unit_nanos), {},
                                              &OffsetChange::at_seconds);
  return std::prev(after)->offset_seconds;
}

int64_t InRange(Int128 value, const Type& type) {
  if (value != Saturate(value) ||
      (type.id == TypeId::kDate && !std::in_range<int32_t>(Saturate(value))))
    throw ValueFailure{Cat("a time lies beyond the range of the type ", ToString(type))};
  return static_cast<int64_t>(value);
}

// The shortest digits that give the number back, with an exponent only at the extremes.
template <typename T>
std::string FloatText(T value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  std::array<char, 40> room{};
  const bool is_plain = value == 0 || (std::abs(value) >= static_cast<T>(1e-4) &&
                                       std::abs(value) < static_cast<T>(1e16));
  const std::string text(room.data(), std::to_chars(room.begin(), room.end(), value,
                                                    is_plain ? std::chars_format::fixed
                                                             : std::chars_format::scientific)
                                          .ptr);
  return is_plain && text.find('.') == std::string::npos ? text + ".0" : text;
}

std::string TimestampText(int64_t value, const Type& type, const TimeZone* zone) {
  const int64_t offset = type.is_zoned() ? OffsetSecondsAt(zone, value, type.unit_nanos()) : 0;
  std::string text =
      FormatTimestamp((Int128{value} * type.unit_nanos()) + (offset * kNanosPerSecond));
  if (text.find('.') != std::string::npos) text.erase(text.find_last_not_of('0') + 1);
  if (!type.is_zoned()) return text;
  return Cat(
      text, offset < 0 ? "-" : "+",
      FormatTimeOfDay(std::abs(offset) * kNanosPerSecond).substr(0, offset % 3600 == 0 ? 2 : 5));
}

// Arrow would write small ones with an exponent.
std::string DecimalText(Int128 unscaled, int scale) {
  std::string digits =
      FormatValue(Value(unscaled < 0 ? -unscaled : unscaled), {TypeId::kDecimal, 38});
  if (scale > 0) {
    digits.insert(0, std::max<int64_t>(0, scale + 1 - std::ssize(digits)), '0');
    digits.insert(digits.size() - scale, ".");
  }
  return unscaled < 0 ? "-" + digits : digits;
}

Kernel ToText(const Type& from, const TimeZone* zone) {
  return RowKernel({TypeId::kString}, [from, zone](const Values& row) -> Value {
    if (from.id == TypeId::kFloat) return FloatText(static_cast<float>(std::get<double>(row[0])));
    if (from.id == TypeId::kDouble) return FloatText(std::get<double>(row[0]));
    if (from.id == TypeId::kDecimal) return DecimalText(std::get<Int128>(row[0]), from.scale);
    if (from.is_timestamp()) return TimestampText(std::get<int64_t>(row[0]), from, zone);
    std::string text = FormatValue(row[0], from);
    if (from.id == TypeId::kTime && text.find('.') != std::string::npos)
      text.erase(text.find_last_not_of('0') + 1);
    return text;
  });
}

std::optional<Value> ValueOfText(const Literal& text, const Type& type, const TimeZone* zone) {
  if (type.is_floating() && IsWord(text.text, "nan")) return Value(std::nan(""));
  const auto typed = TypeLiteral(text, type, zone);
  return typed && typed->fit == TypedLiteral::Fit::kExact ? std::optional(typed->value)
                                                          : std::nullopt;
}

// For text that is not exactly a value of the type. Numbers are rounded away from zero, times down.
std::optional<Value> NearestValueOfText(const std::string& text, const Type& type,
                                        const TimeZone* zone) {
  using Fit = TypedLiteral::Fit;
  if (type.id == TypeId::kBoolean) {
    for (const char* word : {"true", "t", "yes", "y", "1"})
      if (IsWord(text, word)) return Value(true);
    for (const char* word : {"false", "f", "no", "n", "0"})
      if (IsWord(text, word)) return Value(false);
    return std::nullopt;
  }
  if (IsDateOrTimestamp(type)) {
    const auto time = TypeLiteral({Literal::Kind::kString, text}, type, zone);
    return time && time->fit == Fit::kJustAbove ? std::optional(time->value) : std::nullopt;
  }
  if (!IsInteger(type) && type.id != TypeId::kDecimal) return std::nullopt;
  const std::string sign = text.starts_with('-') ? "-" : "";
  const auto finer = TypeLiteral({Literal::Kind::kNumber, text.substr(sign.size())},
                                 {TypeId::kDecimal, 38, type.scale + 1});
  if (!finer || (finer->fit != Fit::kExact && finer->fit != Fit::kJustAbove)) return std::nullopt;
  const std::string digits = DecimalText((std::get<Int128>(finer->value) + 5) / 10, type.scale);
  return ValueOfText({Literal::Kind::kNumber, sign + digits}, type, zone);
}

Kernel FromText(const Type& to, const TimeZone* zone) {
  return RowKernel(to, [to, zone](const Values& row) {
    const std::string text(Trim(std::get<std::string>(row[0])));
    if (auto value = ValueOfText({Literal::Kind::kString, text}, to, zone))
      return *std::move(value);
    if (auto value = NearestValueOfText(text, to, zone)) return *std::move(value);
    throw ValueFailure{Cat("the text ", QuoteValue(row[0], {TypeId::kString}),
                           " is no value of the type ", ToString(to))};
  });
}

// A float is rounded to an even integer, and a decimal away from zero.
Kernel BetweenNumbers(const Type& from, const Type& to) {
  return [from, to](const Arrays& arguments) {
    ArrayPtr values = arguments[0];
    const ArrowType type = StoredType(to);
    if (to.id == TypeId::kFloat) {
      const ArrayPtr floats = CastValues(values, type, false);
      if (from.id == TypeId::kDouble &&
          !CallArrow("is_inf", {floats})->Equals(CallArrow("is_inf", {values})))
        throw ValueFailure{"a number is too large for a float"};
      return floats;
    }
    if (to.id == TypeId::kDouble) return CastValues(values, type, false);
    if (from.is_floating() && IsInteger(to)) {
      const cp::RoundOptions to_even(0, cp::RoundMode::HALF_TO_EVEN);
      return CastValues(CallArrow("round", {values}, &to_even), type);
    }
    if (from.is_floating() || to.id == TypeId::kBoolean) return CastValues(values, type);
    if (from.id == TypeId::kBoolean) values = CastValues(values, arrow::int32());
    if (from.id != TypeId::kDecimal && IsInteger(to)) return CastValues(values, type);
    const cp::RoundOptions away(to.scale, cp::RoundMode::HALF_TOWARDS_INFINITY);
    values = CallArrow("round", {CastValues(values, arrow::decimal256(76, from.scale))}, &away);
    return CastValues(CastValues(values, arrow::decimal256(76, to.scale)), type);
  };
}

// As in DuckDB, a time that the clocks skip or repeat is the later of the two that it may be.
Int128 LatestInstant(const TimeZone* zone, Int128 local_nanos) {
  if (zone == nullptr) return local_nanos;
  const LocalTime time =
      LookUpLocalTime(*zone, Saturate(FloorDiv<Int128>(local_nanos, kNanosPerSecond)));
  const bool is_repeated = time.kind == LocalTime::Kind::kRepeated;
  return local_nanos -
         (Int128{is_repeated ? time.second_offset : time.first_offset} * kNanosPerSecond);
}

Kernel BetweenTimes(const Type& from, const Type& to, const TimeZone* zone) {
  return RowKernel(to, [from, to, zone](const Values& row) -> Value {
    const int64_t value = std::get<int64_t>(row[0]);
    Int128 nanos = Int128{value} * from.unit_nanos();
    if (from.is_zoned() && !to.is_zoned())
      nanos += OffsetSecondsAt(zone, value, from.unit_nanos()) * kNanosPerSecond;
    if (!from.is_zoned() && to.is_zoned()) nanos = LatestInstant(zone, nanos);
    return InRange(FloorDiv<Int128>(nanos, to.unit_nanos()), to);
  });
}

Kernel TimeOfDay(int64_t unit_nanos) {
  return RowKernel({TypeId::kTime}, [unit_nanos](const Values& row) -> Value {
    const int64_t steps = kNanosPerDay / unit_nanos;
    return (((std::get<int64_t>(row[0]) % steps) + steps) % steps) * unit_nanos / 1000;
  });
}

Type CommonNumber(const Type& a, const Type& b) {
  if (a.id == TypeId::kDouble || b.id == TypeId::kDouble) return {TypeId::kDouble};
  if (a.id == TypeId::kFloat || b.id == TypeId::kFloat) return {TypeId::kFloat};
  if (IsInteger(a) && IsInteger(b)) return {TypeId::kLong};
  const Type x = AsDecimal(a);
  const Type y = AsDecimal(b);
  const int scale = std::max(x.scale, y.scale);
  return {TypeId::kDecimal,
          std::min(38, std::max(x.precision - x.scale, y.precision - y.scale) + scale), scale};
}

Type CommonType(const Type& a, const Type& b) {
  if (a.id == TypeId::kUnknown) return b;
  if (b.id == TypeId::kUnknown || ToString(a) == ToString(b)) return a;
  if (IsNumber(a) && IsNumber(b)) return CommonNumber(a, b);
  if (!IsDateOrTimestamp(a) || !IsDateOrTimestamp(b)) RefuseMix(a, b);
  const bool has_nanos = std::min(a.unit_nanos(), b.unit_nanos()) == 1;
  if (a.is_zoned() || b.is_zoned())
    return {has_nanos ? TypeId::kTimestampTzNs : TypeId::kTimestampTz};
  return {has_nanos ? TypeId::kTimestampNs : TypeId::kTimestamp};
}

}  // namespace

Type AsDecimal(const Type& type) {
  return IsInteger(type) ? Type{TypeId::kDecimal, type.id == TypeId::kInt ? 10 : 19} : type;
}

TermPtr CastTerm(const TermPtr& term, const Type& type, const TimeZone* zone) {
  const Type& from = term->type;
  if (ToString(from) == ToString(type)) return term;
  if (term->literal) {
    if (auto value = ValueOfText(*term->literal, type, zone))
      return ConstantTerm(*std::move(value), type);
    if (type.id != TypeId::kBoolean)
      throw TypeFailure{
          Cat(QuoteValue(term->constant, from), " is no value of the type ", ToString(type))};
  }
  if (term->kind == Term::Kind::kConstant && IsNull(term->constant)) return ConstantTerm({}, type);
  const auto is_numeric = [](const Type& one) {
    return IsNumber(one) || one.id == TypeId::kBoolean;
  };
  const auto is_plain = [&](const Type& one) {
    return is_numeric(one) || one.is_integral() || one.id == TypeId::kUuid;
  };
  Kernel kernel;
  if (from.id == TypeId::kUnknown)
    kernel = [type](const Arrays& in) { return NullArray(StoredType(type), in[0]->length()); };
  if (is_numeric(from) && is_numeric(type)) kernel = BetweenNumbers(from, type);
  if (from.id == TypeId::kDecimal && type.id == TypeId::kBoolean)
    return CastTerm(CastTerm(term, {TypeId::kDouble}, zone), type, zone);
  if (IsDateOrTimestamp(from) && IsDateOrTimestamp(type)) kernel = BetweenTimes(from, type, zone);
  if (from.is_timestamp() && type.id == TypeId::kTime)
    return CallTerm(type, {OnClock(term, zone)}, TimeOfDay(from.unit_nanos()));
  if (is_plain(from) && type.id == TypeId::kString) kernel = ToText(from, zone);
  if (from.id == TypeId::kString && is_plain(type)) kernel = FromText(type, zone);
  if (!kernel)
    throw TypeFailure{Cat("the type ", ToString(from), " cannot be cast to ", ToString(type))};
  // Most are small whole numbers beside a column of floats.
  if (term->kind == Term::Kind::kConstant && IsInteger(from) &&
      (type.id == TypeId::kDouble || type.id == TypeId::kLong))
    return ConstantTerm(type.id == TypeId::kLong
                            ? term->constant
                            : Value(static_cast<double>(std::get<int64_t>(term->constant))),
                        type);
  return CallTerm(type, {term}, std::move(kernel));
}

Terms InCommonType(Terms terms, const TimeZone* zone) {
  Type common;
  for (const TermPtr& term : terms) {
    if (!term->literal) common = CommonType(common, term->type);
  }
  for (const TermPtr& term : terms) {
    if (common.id == TypeId::kUnknown) common = term->type;
  }
  for (TermPtr& term : terms) term = CastTerm(term, common, zone);
  return terms;
}

TermPtr OnClock(const TermPtr& term, const TimeZone* zone) {
  if (!term->type.is_zoned()) return term;
  const Type local{term->type.unit_nanos() == 1 ? TypeId::kTimestampNs : TypeId::kTimestamp};
  if (zone != nullptr) return CastTerm(term, local, zone);
  return CallTerm(local, {term},
                  [local](const Arrays& in) { return CastValues(in[0], StoredType(local)); });
}

}  // namespace intarsia
