// Checking a table's files and indexes.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

VerifyReport Verify(const TableStatePtr& state, bool deep);

}  // namespace intarsia
