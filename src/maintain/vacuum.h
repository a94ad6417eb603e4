// Finding, and deleting, the files that no kept snapshot uses.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

VacuumReport Vacuum(const TableState& held, int64_t older_than_ms, bool apply);

}  // namespace intarsia
