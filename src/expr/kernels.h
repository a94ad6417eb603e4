// What the kernels of expressions are made of.
#pragma once

#include <arrow/compute/type_fwd.h>

#include "expr/term.h"

namespace intarsia {

// One of Arrow's functions. What it refuses becomes a ValueFailure.
ArrayPtr CallArrow(const std::string& function, const Arrays& arguments,
                   const arrow::compute::FunctionOptions* options = nullptr);
Kernel ArrowKernel(std::string function,
                   std::shared_ptr<const arrow::compute::FunctionOptions> options = nullptr);

// The name of Arrow's function that refuses an overflow. Floats have none, and are faster without.
inline std::string Checked(const std::string& function, const Type& type) {
  return type.is_floating() ? function : function + "_checked";
}

// Unless it is `checked`, numbers are rounded or cut to fit.
ArrayPtr CastValues(const ArrayPtr& values, const ArrowType& type, bool checked = true);

// The values, with nulls where `mask` is true.
ArrayPtr NullWhere(const ArrayPtr& values, const ArrayPtr& mask);

// For what Arrow has no function for. A row with a null argument gives null.
Kernel RowKernel(Type result, std::function<Value(const Values& arguments)> function);

}  // namespace intarsia
