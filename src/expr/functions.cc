#include "expr/functions.h"

#include <arrow/compute/api.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "expr/casts.h"
#include "expr/kernels.h"
#include "expr/operators.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

struct Invocation {
  const std::string& name;
  Terms arguments;
  const TimeZone* zone;

  TermPtr Double(size_t i) const {
    return CastTerm(RequiringNumber(arguments[i]), {TypeId::kDouble}, zone);
  }
  TermPtr Text(size_t i) const {
    return Requiring(arguments[i], arguments[i]->type.id == TypeId::kString, {TypeId::kString},
                     "text");
  }
  TermPtr Whole(size_t i) const {
    return Requiring(arguments[i], IsInteger(arguments[i]->type), {TypeId::kLong},
                     "a whole number");
  }
};

TermPtr Absolute(const Invocation& call) {
  const TermPtr number = RequiringNumber(call.arguments[0]);
  return CallTerm(number->type, {number}, ArrowKernel(Checked("abs", number->type)));
}

// Outside its domain, each of these makes a NaN of numbers, or an infinity of a zero.
TermPtr Mathematical(const Invocation& call) {
  Terms numbers;
  for (size_t i = 0; i < call.arguments.size(); ++i) numbers.push_back(call.Double(i));
  const std::string function = call.name == "pow" ? "power" : call.name;
  return CallTerm({TypeId::kDouble}, std::move(numbers), [function](const Arrays& in) {
    const ArrayPtr results = CallArrow(function, in);
    const auto values = ValuesOf<double>(*results);
    if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
      return results;
    RowIndices picks = RowsExcept(results->length());
    for (uint32_t& row : picks) {
      const auto has_nan = [&](const ArrayPtr& numbers) {
        return std::isnan(ValuesOf<double>(*numbers)[row]);
      };
      if (std::isnan(values[row]) ? std::ranges::none_of(in, has_nan)
                                  : std::isinf(values[row]) && ValuesOf<double>(*in[0])[row] == 0)
        row = kNoRow;
    }
    return TakeOrNull(results, picks);
  });
}

// Exact numbers get a digit more, for a carry.
TermPtr RoundedExactly(const TermPtr& number, int64_t digits, arrow::compute::RoundMode mode) {
  const Type& from = number->type;
  if (digits >= from.scale) return number;
  const int scale = static_cast<int>(std::max<int64_t>(0, digits));
  const Type result =
      IsInteger(from)
          ? from
          : Type{TypeId::kDecimal, std::min(38, from.precision - from.scale + scale + 1), scale};
  const arrow::compute::RoundOptions options(std::max<int64_t>(digits, -39), mode);
  return CallTerm(result, {number}, [options, from, result](const Arrays& in) {
    const ArrayPtr rounded =
        CallArrow("round", {CastValues(in[0], arrow::decimal256(76, from.scale))}, &options);
    return CastValues(CastValues(rounded, arrow::decimal256(76, result.scale)), StoredType(result));
  });
}

// A product that is a tie only because it was itself rounded goes towards zero.
double RoundedProduct(double value, double scale) {
  const double product = value * scale;
  const bool is_false_tie = std::abs(product - std::trunc(product)) == 0.5 &&
                            std::fma(value, scale, -product) * product < 0;
  return is_false_tie ? std::trunc(product) : std::round(product);
}

TermPtr Rounded(const Invocation& call) {
  const TermPtr number = RequiringNumber(call.arguments[0]);
  const TermPtr places =
      call.arguments.size() > 1 ? call.Whole(1) : ConstantTerm(int64_t{0}, {TypeId::kLong});
  if (places->kind != Term::Kind::kConstant || IsNull(places->constant))
    throw TypeFailure{"the number of digits must be a constant"};
  const int64_t digits = std::clamp<int64_t>(std::get<int64_t>(places->constant), -400, 400);
  if (!number->type.is_floating())
    return RoundedExactly(number, digits, arrow::compute::RoundMode::HALF_TOWARDS_INFINITY);
  const double scale = std::pow(10.0, static_cast<double>(std::abs(digits)));
  return CallTerm(
      number->type, {number}, RowKernel(number->type, [digits, scale](const Values& row) -> Value {
        const double value = std::get<double>(row[0]);
        const double rounded =
            digits < 0 ? std::round(value / scale) * scale : RoundedProduct(value, scale) / scale;
        return std::isfinite(rounded) ? rounded : digits < 0 && std::isfinite(value) ? 0.0 : value;
      }));
}

TermPtr FloorOrCeiling(const Invocation& call) {
  TermPtr number = RequiringNumber(call.arguments[0]);
  using Mode = arrow::compute::RoundMode;
  if (number->type.id == TypeId::kDecimal)
    return RoundedExactly(number, 0, call.name == "floor" ? Mode::DOWN : Mode::UP);
  if (IsInteger(number->type)) number = call.Double(0);
  return CallTerm(number->type, {number}, ArrowKernel(call.name));
}

TermPtr Coalesced(const Invocation& call) {
  const Terms values = InCommonType(call.arguments, call.zone);
  return MakeTerm({Term::Kind::kCoalesce, values[0]->type, values});
}

TermPtr NullIfEqual(const Invocation& call) {
  const TermPtr& value = call.arguments[0];
  return CallTerm(value->type, {value, Comparison("equal", value, call.arguments[1], call.zone)},
                  [](const Arrays& in) { return NullWhere(in[0], in[1]); });
}

// Nulls are skipped, and NaN is above every number.
TermPtr Extreme(const Invocation& call) {
  const Terms values = InCommonType(call.arguments, call.zone);
  const Type& type = values[0]->type;
  if (type.is_nested())
    throw TypeFailure{Cat("values of the type ", ToString(type), " cannot be compared")};
  return CallTerm(type, values, [type, is_least = call.name == "least"](const Arrays& in) {
    Values extremes(in[0]->length());
    const auto is_above = [](const Value& a, const Value& b) { return IsNan(a) || a > b; };
    for (const ArrayPtr& column : in) {
      for (int64_t row = 0; Value& extreme : extremes) {
        Value value = ValueAt(*column, row++);
        if (!IsNull(value) &&
            (IsNull(extreme) || (is_least ? is_above(extreme, value) : is_above(value, extreme))))
          extreme = std::move(value);
      }
    }
    return ArrayFromValues(extremes, type);
  });
}

TermPtr OfText(const Invocation& call) {
  const Type type{call.name == "length" ? TypeId::kLong : TypeId::kString};
  return CallTerm(type, {call.Text(0)}, ArrowKernel("utf8_" + call.name));
}

TermPtr Trimmed(const Invocation& call) {
  // Unicode's spaces, which do not include tabs or line ends.
  std::string characters =
      " \u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u202F\u205F"
      "\u3000";
  if (call.arguments.size() > 1) {
    if (!call.arguments[1]->literal)
      throw TypeFailure{"the characters to trim must be a constant in single quotes"};
    characters = call.arguments[1]->literal->text;
  }
  return CallTerm(
      {TypeId::kString}, {call.Text(0)},
      ArrowKernel("utf8_trim", std::make_shared<arrow::compute::TrimOptions>(characters)));
}

// It counts characters from 1, or from the end if the start is negative. A negative length goes
// back.
Value SubstringOf(const Values& row) {
  const auto& text = std::get<std::string>(row[0]);
  const int64_t count =
      std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  const Int128 start = std::get<int64_t>(row[1]);
  const Int128 first = start < 0 ? count + start : start - 1;
  const Int128 other =
      row.size() > 2 ? first + std::get<int64_t>(row[2]) : std::max<Int128>(first, count);
  const auto bytes_before = [&](Int128 place) {
    return Utf8Prefix(text, static_cast<int64_t>(std::clamp<Int128>(place, 0, count))).size();
  };
  return text.substr(0, bytes_before(std::max(first, other)))
      .substr(bytes_before(std::min(first, other)));
}

TermPtr Substring(const Invocation& call) {
  Terms arguments = {call.Text(0), call.Whole(1)};
  if (call.arguments.size() > 2) arguments.push_back(call.Whole(2));
  return CallTerm({TypeId::kString}, std::move(arguments),
                  RowKernel({TypeId::kString}, SubstringOf));
}

TermPtr PartOfTime(const Invocation& call) {
  const TermPtr& given = call.arguments[0];
  TermPtr time = OnClock(IsDateOrTimestamp(given->type)
                             ? given
                             : Requiring(given, false, {TypeId::kDate}, "a date or a timestamp"),
                         call.zone);
  const Type count{TypeId::kLong};
  if (call.name == "dayofweek") {
    return CallTerm(count, {time},
                    ArrowKernel("day_of_week", std::make_shared<arrow::compute::DayOfWeekOptions>(
                                                   /*count_from_zero=*/true, /*week_start=*/7)));
  }
  if (time->type.id == TypeId::kDate && (call.name == "hour" || call.name == "minute"))
    time = CastTerm(time, {TypeId::kTimestamp}, call.zone);
  return CallTerm(count, {time}, ArrowKernel(call.name == "dayofyear" ? "day_of_year" : call.name));
}

struct RowFunction {
  size_t fewest_arguments;
  size_t most_arguments;
  TermPtr (*make)(const Invocation&);
};

// In the order of the enum.
constexpr std::array kWindowNames = {"lag",         "rolling_count", "rolling_sum", "rolling_mean",
                                     "rolling_min", "rolling_max",   "rolling_std", "fill_forward"};

}  // namespace

TermPtr FunctionTerm(const std::string& name, Terms arguments, const TimeZone* zone) {
  static const std::map<std::string_view, RowFunction> kFunctions = {
      {"abs", {1, 1, Absolute}},
      {"round", {1, 2, Rounded}},
      {"floor", {1, 1, FloorOrCeiling}},
      {"ceil", {1, 1, FloorOrCeiling}},
      {"sqrt", {1, 1, Mathematical}},
      {"exp", {1, 1, Mathematical}},
      {"ln", {1, 1, Mathematical}},
      {"log10", {1, 1, Mathematical}},
      {"pow", {2, 2, Mathematical}},
      {"sin", {1, 1, Mathematical}},
      {"cos", {1, 1, Mathematical}},
      {"coalesce", {1, SIZE_MAX, Coalesced}},
      {"nullif", {2, 2, NullIfEqual}},
      {"least", {1, SIZE_MAX, Extreme}},
      {"greatest", {1, SIZE_MAX, Extreme}},
      {"lower", {1, 1, OfText}},
      {"upper", {1, 1, OfText}},
      {"length", {1, 1, OfText}},
      {"trim", {1, 2, Trimmed}},
      {"substr", {2, 3, Substring}},
      {"year", {1, 1, PartOfTime}},
      {"month", {1, 1, PartOfTime}},
      {"day", {1, 1, PartOfTime}},
      {"hour", {1, 1, PartOfTime}},
      {"minute", {1, 1, PartOfTime}},
      {"dayofweek", {1, 1, PartOfTime}},
      {"dayofyear", {1, 1, PartOfTime}}};
  const auto found = kFunctions.find(name);
  if (found == kFunctions.end()) {
    std::vector<std::string> names(kWindowNames.begin(), kWindowNames.end());
    for (const auto& [known, function] : kFunctions) names.emplace_back(known);
    throw TypeFailure{
        Cat("there is no function '", Utf8Prefix(name, 50), "'; there are ", Join(names, ", "))};
  }
  const auto& [fewest, most, make] = found->second;
  if (arguments.size() < fewest || arguments.size() > most) {
    throw TypeFailure{Cat(name, " takes ", fewest,
                          most == fewest     ? ""
                          : most == SIZE_MAX ? " or more"
                                             : Cat(" or ", most),
                          most == 1 ? " argument" : " arguments", ", not ", arguments.size())};
  }
  return make({name, std::move(arguments), zone});
}

std::optional<Window::Function> FindWindowFunction(const std::string& name) {
  const auto* const found = std::ranges::find(kWindowNames, name);
  return found == kWindowNames.end()
             ? std::nullopt
             : std::optional(static_cast<Window::Function>(found - kWindowNames.begin()));
}

TermPtr WindowTerm(const Window& window, const TermPtr& argument) {
  using enum Window::Function;
  TermPtr values = argument;
  if (window.function == kSum || window.function == kMean || window.function == kStd) {
    values = argument->type.id == TypeId::kBoolean ? CastTerm(argument, {TypeId::kLong}, nullptr)
                                                   : RequiringNumber(argument);
    const bool is_exact = IsInteger(values->type)
                              ? window.function != kStd
                              : window.function == kSum && !values->type.is_floating();
    values = CastTerm(values,
                      !is_exact                 ? Type{TypeId::kDouble}
                      : IsInteger(values->type) ? Type{TypeId::kLong}
                                                : Type{TypeId::kDecimal, 38, values->type.scale},
                      nullptr);
  }
  if ((window.function == kMin || window.function == kMax) && values->type.is_nested())
    throw TypeFailure{Cat("values of the type ", ToString(values->type), " cannot be compared")};
  const Type type = window.function == kCount  ? Type{TypeId::kLong}
                    : window.function == kMean ? Type{TypeId::kDouble}
                                               : values->type;
  return MakeTerm(
      {.kind = Term::Kind::kWindow, .type = type, .arguments = {values}, .window = window});
}

}  // namespace intarsia
