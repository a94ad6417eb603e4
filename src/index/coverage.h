// Which buckets of a time series have a row.
#pragma once

#include <arrow/table.h>
#include "catalog/table_state.h"

namespace intarsia {

std::shared_ptr<arrow::Table> Coverage(const TableStatePtr& state, const CoverageOptions& options);
std::shared_ptr<arrow::Table> CoverageSpan(const TableStatePtr& state,
                                           const CoverageOptions& options);
std::shared_ptr<arrow::Table> Gaps(const TableStatePtr& state, const CoverageOptions& options);
std::shared_ptr<arrow::Table> LastFullWindow(const TableStatePtr& state, const std::string& length,
                                             const CoverageOptions& options);

}  // namespace intarsia
