// Expiring snapshots, and deleting the files that only they used.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

ExpireReport ExpireSnapshots(TableHandle& table, const ExpireOptions& options);

}  // namespace intarsia
