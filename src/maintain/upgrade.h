// Bringing a table to this release's format, in steps that can be rolled back.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

UpgradeReport Upgrade(TableHandle& table, const UpgradeOptions& options);

}  // namespace intarsia
