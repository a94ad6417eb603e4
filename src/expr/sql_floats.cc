#include "expr/sql_floats.h"

#include <arrow/compute/api.h>

#include "base/status.h"

namespace intarsia {
namespace {

namespace cp = arrow::compute;

bool HoldsFloats(const arrow::Datum* constants) {
  return constants != nullptr && arrow::is_floating(constants->type()->id());
}

bool HasZero(const arrow::Datum& floats) {
  const arrow::Datum is_zero = Unwrap(cp::CallFunction("equal", {floats, arrow::Datum(0.0)}));
  return Unwrap(cp::Any(is_zero)) == arrow::Datum(true);
}

}  // namespace

cp::Expression WithSqlFloats(const cp::Expression& expression) {
  const auto* call = expression.call();
  if (call == nullptr) return expression;
  std::vector<cp::Expression> arguments;
  std::ranges::transform(call->arguments, std::back_inserter(arguments), WithSqlFloats);
  const std::string& name = call->function_name;
  cp::Expression same = cp::call(name, arguments, call->options);
  if ((name == "greater" || name == "greater_equal") && HoldsFloats(arguments.at(1).literal()))
    return cp::or_(same, cp::call("is_nan", {arguments[0]}));
  if (name != "is_in") return same;
  const arrow::Datum& set = static_cast<const cp::SetLookupOptions&>(*call->options).value_set;
  if (!HoldsFloats(&set) || !HasZero(set)) return same;
  return cp::or_(same, cp::equal(arguments[0], cp::literal(0.0)));
}

}  // namespace intarsia
