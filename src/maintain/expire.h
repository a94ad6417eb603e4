// Expiring snapshots, and deleting the files that only they used.
#pragma once

#include "catalog/table_state.h"
#include "commit/changes.h"
#include "intarsia/reports.h"
#include "maintain/expiry_plan.h"

namespace intarsia {

ExpireReport ExpireSnapshots(TableHandle& table, const ExpireOptions& options);

// The commit alone, which deletes no file.
Changes ChangesOf(const TableState& base, const Expiry& expiry);

}  // namespace intarsia
