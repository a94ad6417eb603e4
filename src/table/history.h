// The commits that made a table's kept states.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

std::vector<SnapshotInfo> DescribeHistory(const TableState& state);

}  // namespace intarsia
