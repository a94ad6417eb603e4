// Merging small, unsorted and overlapping files, and applying deletes.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

bool NeedsOptimizing(const TableState& state);
OptimizeReport Optimize(TableHandle& table);

}  // namespace intarsia
