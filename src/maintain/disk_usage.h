// Who uses the bytes in a table's folder.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

DiskUsage DiskUsageOf(const TableState& held);

}  // namespace intarsia
