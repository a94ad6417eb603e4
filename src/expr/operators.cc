#include "expr/operators.h"

#include <arrow/compute/api.h>

#include <cmath>

#include "base/text.h"
#include "expr/casts.h"
#include "expr/kernels.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

const Type kTruth{TypeId::kBoolean};

TermPtr AsCondition(const TermPtr& term) {
  return Requiring(term, term->type.id == TypeId::kBoolean, kTruth, "true or false");
}

// For two decimals whose precisions together are more than Arrow multiplies.
Value WideProduct(const Values& row) {
  constexpr Int128 kLimit = Int128{10'000'000'000'000'000'000ULL} * 10'000'000'000'000'000'000ULL;
  Int128 product = 0;
  if (__builtin_mul_overflow(std::get<Int128>(row[0]), std::get<Int128>(row[1]), &product) ||
      product >= kLimit || product <= -kLimit)
    throw ValueFailure{"a product has more than 38 digits"};
  return product;
}

// Each is computed exactly in 256 bits, and must then fit its type.
TermPtr DecimalArithmetic(char symbol, const TermPtr& left, const TermPtr& right,
                          const std::string& function) {
  const Type a = AsDecimal(left->type);
  const Type b = AsDecimal(right->type);
  const int scale = symbol == '*' ? a.scale + b.scale : std::max(a.scale, b.scale);
  const int digits = symbol == '*'
                         ? a.precision + b.precision
                         : std::max(a.precision - a.scale, b.precision - b.scale) + scale + 1;
  if (scale > 38 || (symbol != '*' && digits > 75))
    throw TypeFailure{"the result has too many digits for a decimal. CAST an operand to DOUBLE"};
  const Type result{TypeId::kDecimal, std::min(38, digits), scale};
  if (digits > 75) return CallTerm(result, {left, right}, RowKernel(result, WideProduct));
  return CallTerm(result, {left, right}, [a, b, result, function](const Arrays& in) {
    const ArrayPtr exact =
        CallArrow(function, {CastValues(in[0], arrow::decimal256(a.precision, a.scale)),
                             CastValues(in[1], arrow::decimal256(b.precision, b.scale))});
    return CastValues(exact, StoredType(result));
  });
}

TermPtr DateArithmetic(char symbol, const TermPtr& left, const TermPtr& right) {
  const bool are_dates = left->type.id == right->type.id;
  const bool fits = are_dates       ? symbol == '-'
                    : symbol == '+' ? IsInteger(left->type) || IsInteger(right->type)
                                    : symbol == '-' && IsInteger(right->type);
  if (!fits) throw TypeFailure{"a date takes only a number of days, or another date to subtract"};
  const Type result{are_dates ? TypeId::kLong : TypeId::kDate};
  return CallTerm(
      result, {left, right}, RowKernel(result, [symbol, are_dates](const Values& row) -> Value {
        const int64_t days = Saturate(std::get<int64_t>(row[0]) +
                                      (Int128{symbol == '-' ? -1 : 1} * std::get<int64_t>(row[1])));
        if (!are_dates && !std::in_range<int32_t>(days))
          throw ValueFailure{"a date is out of range"};
        return days;
      }));
}

// It has the sign of the dividend.
Value Remainder(const Values& row) {
  return std::visit(
      [&]<typename T>(const T& dividend) -> Value {
        if constexpr (std::is_same_v<T, double>) {
          const double rest = std::fmod(dividend, std::get<T>(row[1]));
          return std::isnan(rest) && (std::get<T>(row[1]) == 0 || std::isinf(dividend)) ? Value()
                                                                                        : rest;
        } else if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, Int128>) {
          const T divisor = std::get<T>(row[1]);
          return divisor == 0 ? Value() : Value(divisor == -1 ? T{0} : dividend % divisor);
        }
        return {};
      },
      row[0]);
}

// Arrow's division refuses a zero, and takes four times as long for watching out for one.
template <typename T>
ArrayPtr Quotient(const Arrays& in) {
  const std::span<const T> divisors = ValuesOf<T>(*in[1]);
  std::vector<T> quotients(divisors.size());
  std::ranges::transform(ValuesOf<T>(*in[0]), divisors, quotients.begin(), std::divides());
  ArrayPtr values = ArrayOf(std::move(quotients));
  for (const ArrayPtr& operand : in) {
    if (operand->null_count() > 0) values = NullWhere(values, CallArrow("is_null", {operand}));
  }
  if (std::ranges::find(divisors, T{0}) == divisors.end()) return values;
  return NullWhere(values, CallArrow("invert", {CastValues(in[1], arrow::boolean())}));
}

Terms Comparable(Terms terms, const TimeZone* zone) {
  terms = InCommonType(std::move(terms), zone);
  if (terms[0]->type.is_nested())
    throw TypeFailure{Cat("values of the type ", ToString(terms[0]->type), " cannot be compared")};
  if (terms[0]->type.id != TypeId::kUnknown && terms[0]->type.id != TypeId::kBoolean) return terms;
  for (TermPtr& term : terms) term = CastTerm(term, {TypeId::kInt}, zone);
  return terms;
}

}  // namespace

TermPtr Requiring(const TermPtr& term, bool fits, const Type& type, std::string_view wanted) {
  if (fits || term->type.id == TypeId::kUnknown) return CastTerm(term, type, nullptr);
  throw TypeFailure{
      Cat("expected ", wanted, ", and found a value of the type ", ToString(term->type))};
}

TermPtr RequiringNumber(const TermPtr& term) {
  return IsNumber(term->type) ? term : Requiring(term, false, {TypeId::kInt}, "a number");
}

TermPtr Arithmetic(char symbol, const TermPtr& left, const TermPtr& right) {
  if (left->type.id == TypeId::kDate || right->type.id == TypeId::kDate)
    return DateArithmetic(symbol, left, right);
  Terms operands = InCommonType({RequiringNumber(left), RequiringNumber(right)}, nullptr);
  Type type = operands[0]->type;
  if (symbol == '%') return CallTerm(type, std::move(operands), RowKernel(type, Remainder));
  if (symbol == '/') {
    if (!type.is_floating()) type = {TypeId::kDouble};
    return CallTerm(type, {CastTerm(left, type, nullptr), CastTerm(right, type, nullptr)},
                    type.id == TypeId::kFloat ? Quotient<float> : Quotient<double>);
  }
  const std::string function = Checked(symbol == '+'   ? "add"
                                       : symbol == '-' ? "subtract"
                                                       : "multiply",
                                       type);
  if (type.id == TypeId::kDecimal)
    return DecimalArithmetic(symbol, RequiringNumber(left), RequiringNumber(right), function);
  return CallTerm(type, std::move(operands), ArrowKernel(function));
}

TermPtr Elapsed(const TermPtr& later, const TermPtr& earlier, const TimeZone* zone) {
  if (IsNumber(later->type) || IsNumber(earlier->type))
    throw TypeFailure{"a timestamp takes only another timestamp to subtract"};
  const Type count{TypeId::kLong};
  TermPtr steps = CallTerm(count, InCommonType({later, earlier}, zone), [](const Arrays& in) {
    return CallArrow("subtract_checked",
                     {CastValues(in[0], arrow::int64()), CastValues(in[1], arrow::int64())});
  });
  if (steps->arguments[0]->type.unit_nanos() > 1) return steps;
  // One unit for all, so that an expression means the same in every table.
  return Arithmetic('/', steps, ConstantTerm(int64_t{1000}, count));
}

TermPtr Negated(const TermPtr& number) {
  const TermPtr operand = RequiringNumber(number);
  return CallTerm(operand->type, {operand}, ArrowKernel(Checked("negate", operand->type)));
}

TermPtr Concatenation(Terms parts, const TimeZone* zone) {
  const Type text{TypeId::kString};
  parts.push_back(ConstantTerm(std::string(), text));  // What goes between them.
  for (TermPtr& part : parts) part = CastTerm(part, text, zone);
  return CallTerm(text, std::move(parts), ArrowKernel("binary_join_element_wise"));
}

TermPtr Comparison(const std::string& function, const TermPtr& left, const TermPtr& right,
                   const TimeZone* zone) {
  return CallTerm(kTruth, Comparable({left, right}, zone), ArrowKernel(function));
}

TermPtr Membership(Terms terms, const TimeZone* zone) {
  return CallTerm(kTruth, Comparable(std::move(terms), zone), [](const Arrays& in) {
    ArrayPtr any = CallArrow("equal", {in[0], in[1]});
    for (size_t i = 2; i < in.size(); ++i)
      any = CallArrow("or_kleene", {any, CallArrow("equal", {in[0], in[i]})});
    return any;
  });
}

TermPtr InBetween(Terms terms, const TimeZone* zone) {
  return CallTerm(kTruth, Comparable(std::move(terms), zone), [](const Arrays& in) {
    return CallArrow("and_kleene", {CallArrow("greater_equal", {in[0], in[1]}),
                                    CallArrow("less_equal", {in[0], in[2]})});
  });
}

TermPtr Likeness(const TermPtr& text, const std::string& pattern) {
  // To Arrow's LIKE a backslash is an escape, and in SQL it is not.
  const bool has_backslash = pattern.find('\\') != std::string::npos;
  std::string regex = "(?s)^";
  for (const char c : pattern) {
    if (std::string_view("\\.^$|?*+()[]{}").find(c) != std::string_view::npos) regex += '\\';
    regex += c == '%' ? ".*" : c == '_' ? "." : std::string(1, c);
  }
  return CallTerm(
      kTruth,
      {Requiring(text, text->type.id == TypeId::kString, {TypeId::kString}, "text before LIKE")},
      ArrowKernel(has_backslash ? "match_substring_regex" : "match_like",
                  std::make_shared<arrow::compute::MatchSubstringOptions>(
                      has_backslash ? regex + "$" : pattern)));
}

TermPtr IsTest(const TermPtr& term, const std::string& word) {
  if (word == "null") return CallTerm(kTruth, {term}, ArrowKernel("is_null"));
  TermPtr test;
  if (word == "nan") {
    test = CallTerm(
        kTruth,
        {Requiring(term, term->type.is_floating(), {TypeId::kDouble}, "a float or a double")},
        ArrowKernel("is_nan"));
  } else {
    test = word == "true" ? AsCondition(term) : Logic("invert", {term});
  }
  return CallTerm(kTruth, {test}, [](const Arrays& in) {
    return CallArrow("and_kleene", {CallArrow("is_valid", in), in[0]});
  });
}

TermPtr Logic(const std::string& function, Terms conditions) {
  for (TermPtr& condition : conditions) condition = AsCondition(condition);
  return CallTerm(kTruth, std::move(conditions), [function](const Arrays& in) {
    ArrayPtr result = in.size() == 1 ? CallArrow(function, in) : in[0];
    for (size_t i = 1; i < in.size(); ++i) result = CallArrow(function, {result, in[i]});
    return result;
  });
}

TermPtr CaseTerm(Terms arguments, const TimeZone* zone) {
  const auto is_condition = [&](size_t i) { return i % 2 == 0 && i + 1 < arguments.size(); };
  Terms values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_condition(i)) values.push_back(arguments[i]);
  }
  values = InCommonType(std::move(values), zone);
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = is_condition(i) ? AsCondition(arguments[i]) : values[i / 2];
  return MakeTerm({Term::Kind::kCase, values[0]->type, std::move(arguments)});
}

}  // namespace intarsia
