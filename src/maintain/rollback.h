// Making a kept state current again.
#pragma once

#include <optional>
#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

RollbackReport Rollback(TableHandle& table, const RollbackOptions& options);

}  // namespace intarsia
