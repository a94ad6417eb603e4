// A filter bound to a schema.
#pragma once

#include <arrow/compute/expression.h>

#include <optional>

#include "base/time_zones.h"
#include "iceberg/predicate.h"
#include "intarsia/scan.h"

namespace intarsia {

// Over the stored forms. Throws QueryError.
arrow::compute::Expression ExpressionOf(const Filter& filter, const Schema& schema,
                                        const TimeZone* zone);

// Arrow applies it to rows; its predicate is the part that pruning understands.
class BoundFilter {
 public:
  // No filter matches every row. Times with no offset are in `zone`. Throws QueryError.
  // A row must also meet `conditions`, which are over the stored forms.
  BoundFilter(const std::optional<Filter>& filter, const Schema& schema,
              const TimeZone* zone = nullptr,
              std::vector<arrow::compute::Expression> conditions = {});

  const Predicate& predicate() const { return predicate_; }
  // The columns that Select needs, in its order.
  const Fields& columns() const { return columns_; }

  // The rows for which the filter is true.
  RowIndices Select(const Arrays& columns, int64_t rows) const;
  // It selects only the rows that match by their values: every test of a null is unknown.
  BoundFilter ByValues() const;

 private:
  Fields columns_;
  std::shared_ptr<arrow::Schema> arrow_schema_;
  arrow::compute::Expression expression_;
  Predicate predicate_;
};

}  // namespace intarsia
