// Reports on a table.
#pragma once

#include <vector>

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

TableInfo DescribeTable(const TableStatePtr& state);
std::vector<SnapshotInfo> DescribeHistory(const TableState& state);

}  // namespace intarsia
