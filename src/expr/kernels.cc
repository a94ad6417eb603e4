#include "expr/kernels.h"

#include <arrow/compute/api.h>

#include <algorithm>

#include "base/status.h"

namespace intarsia {
namespace {

ArrayPtr ArrayOrFailure(const arrow::Result<arrow::Datum>& result) {
  if (result.status().IsInvalid()) throw ValueFailure{result.status().message()};
  return Unwrap<QueryError>(result, "Cannot compute the expression").make_array();
}

}  // namespace

ArrayPtr CallArrow(const std::string& function, const Arrays& arguments,
                   const arrow::compute::FunctionOptions* options) {
  return ArrayOrFailure(
      arrow::compute::CallFunction(function, {arguments.begin(), arguments.end()}, options));
}

Kernel ArrowKernel(std::string function,
                   std::shared_ptr<const arrow::compute::FunctionOptions> options) {
  return [function = std::move(function), options = std::move(options)](const Arrays& arguments) {
    return CallArrow(function, arguments, options.get());
  };
}

ArrayPtr CastValues(const ArrayPtr& values, const ArrowType& type, bool checked) {
  if (values->type()->Equals(type)) return values;
  return ArrayOrFailure(arrow::compute::Cast(values, type, arrow::compute::CastOptions(checked)));
}

ArrayPtr NullWhere(const ArrayPtr& values, const ArrayPtr& mask) {
  if (static_cast<const arrow::BooleanArray&>(*mask).true_count() == 0) return values;
  const ArrayPtr is_true = CallArrow("and_kleene", {CallArrow("is_valid", {mask}), mask});
  return CallArrow("if_else", {is_true, NullArray(values->type(), values->length()), values});
}

Kernel RowKernel(Type result, std::function<Value(const Values&)> function) {
  return [result = std::move(result), function = std::move(function)](const Arrays& arguments) {
    Values results(arguments[0]->length());
    Values row(arguments.size());
    for (size_t i = 0; i < results.size(); ++i) {
      for (size_t j = 0; j < row.size(); ++j)
        row[j] = ValueAt(*arguments[j], static_cast<int64_t>(i));
      if (std::ranges::none_of(row, IsNull)) results[i] = function(row);
    }
    return ArrayFromValues(results, result);
  };
}

}  // namespace intarsia
