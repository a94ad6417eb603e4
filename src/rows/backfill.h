// Computing columns from other columns of the same rows, and storing them by position.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/options.h"
#include "intarsia/reports.h"

namespace intarsia {

BackfillReport Backfill(TableHandle& table, const Compute& compute, const BackfillOptions& options);

}  // namespace intarsia
