// Merging pending patches into data files.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

FoldReport Fold(TableHandle& table);

}  // namespace intarsia
