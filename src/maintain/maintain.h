// Doing all the upkeep that is due.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

MaintainReport Maintain(TableHandle& table, const MaintainOptions& options);

}  // namespace intarsia
