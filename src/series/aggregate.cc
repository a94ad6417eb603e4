#include "series/aggregate.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "expr/casts.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

// In the order of the enum.
constexpr std::array kFunctionNames = {
    "count", "sum", "mean", "min", "max", "std", "first", "last", "time_weighted_mean", "increase"};

// As in a filter, a quote inside a quoted name is written twice.
std::string Unquoted(std::string_view name) {
  if (name.size() < 2 || (name[0] != '"' && name[0] != '`') || name.back() != name[0])
    return std::string(name);
  std::string plain;
  for (size_t i = 1; i + 1 < name.size(); i += name[i] == name[0] ? 2 : 1) plain += name[i];
  return plain;
}

// Nothing if the function does not take that type.
std::optional<Type> ResultType(Reduction function, const Type& input) {
  const bool is_whole =
      input.id == TypeId::kInt || input.id == TypeId::kLong || input.id == TypeId::kBoolean;
  if (input.id == TypeId::kUnsupported) return std::nullopt;
  if (function == Reduction::kCount) return Type{TypeId::kLong};
  if (function == Reduction::kFirst || function == Reduction::kLast) return input;
  if (function == Reduction::kMin || function == Reduction::kMax)
    return input.is_nested() ? std::nullopt : std::optional(input);
  if (!is_whole && !IsNumber(input)) return std::nullopt;
  if (function == Reduction::kSum && input.id == TypeId::kDecimal)
    return Type{TypeId::kDecimal, 38, input.scale};
  if (input.is_duration() && (function == Reduction::kSum || function == Reduction::kIncrease))
    return input;
  const bool is_exact =
      is_whole && (function == Reduction::kSum || function == Reduction::kIncrease);
  return Type{is_exact ? TypeId::kLong : TypeId::kDouble};
}

}  // namespace

Aggregate ParseAggregate(const std::string& name, std::string_view text, const Schema& schema) {
  const auto refusal = [&](std::string_view problem) {
    return QueryError(Cat("Cannot use the aggregate \"", Utf8Prefix(text, 200), "\" for '", name,
                          "': ", problem, "."));
  };
  const std::string_view call = Trim(text);
  const size_t open = call.find('(');
  if (open == std::string_view::npos || !call.ends_with(')'))
    throw refusal("write a function and a column, as in max(price)");
  const std::string function_name = AsciiLower(Trim(call.substr(0, open)));
  const auto* const known = std::ranges::find(kFunctionNames, function_name);
  if (known == kFunctionNames.end()) {
    throw refusal(Cat("there is no function '", Utf8Prefix(function_name, 50),
                      "'. The functions are ",
                      Join({kFunctionNames.begin(), kFunctionNames.end()}, ", ")));
  }
  Aggregate aggregate{static_cast<Reduction>(known - kFunctionNames.begin()),
                      std::nullopt,
                      {.name = name, .type = {TypeId::kLong}}};
  const std::string_view argument = Trim(call.substr(open + 1, call.size() - open - 2));
  if (argument.empty() || argument == "*") {
    if (aggregate.function == Reduction::kCount) return aggregate;
    throw refusal(Cat(function_name, " needs a column"));
  }
  const Field& input = aggregate.input.emplace(schema.Column(Unquoted(argument)));
  const auto type = ResultType(aggregate.function, input.type);
  if (!type) {
    throw refusal(Cat(function_name, " does not take the type ", ToString(input.type),
                      " of the column '", input.name, "'"));
  }
  aggregate.result.type = *type;
  return aggregate;
}

}  // namespace intarsia
