// The thread behind Maintenance.
#pragma once

#include <memory>
#include "catalog/table_state.h"
#include "intarsia/maintenance.h"

namespace intarsia {

Maintenance StartMaintenance(std::shared_ptr<TableHandle> table, int64_t idle_ms,
                             const MaintainOptions& options);

}  // namespace intarsia
