// Removing rows from every state and every file of a table.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"
#include "intarsia/scan.h"

namespace intarsia {

EraseReport Erase(TableHandle& table, const Filter& filter, bool dry_run);

}  // namespace intarsia
