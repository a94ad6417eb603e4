// Filters from a SQL engine, in which NaN is the greatest number and the two zeros are one.
#pragma once

#include <arrow/compute/expression.h>

namespace intarsia {

// DuckDB 1.5 translates its comparisons one for one, and trusts the result. This gives them the
// meaning that they had there.
arrow::compute::Expression WithSqlFloats(const arrow::compute::Expression& expression);

}  // namespace intarsia
