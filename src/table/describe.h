// Reports on a table.
#pragma once

#include <vector>

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

TableInfo DescribeTable(const TableStatePtr& state);
std::shared_ptr<arrow::RecordBatchReader> DescribeChanges(const TableStatePtr& state,
                                                          const ChangesOptions& options);

}  // namespace intarsia
