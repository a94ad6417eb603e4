// What a Scan holds.
#pragma once

#include <memory>
#include <optional>

#include "expr/filter.h"
#include "intarsia/scan.h"
#include "scan/time_travel.h"
#include "series/series_query.h"
#include "windows/computed_columns.h"

namespace intarsia {

struct Scan::Impl {
  TableStatePtr state;
  TableView view;
  Fields columns;
  std::vector<arrow::compute::Expression> conditions;  // The user's.
  std::shared_ptr<const BoundFilter> filter;
  std::optional<int64_t> limit;
  // If it has an order, entities or a range.
  std::shared_ptr<const SeriesQuery> series;
  bool is_ordered = false;
  ComputedColumns computed;
};

Scan MakeScan(const TableStatePtr& state, const ScanOptions& options);

}  // namespace intarsia
