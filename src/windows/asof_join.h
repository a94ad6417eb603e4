// Joining labels to the rows that were the newest at their times.
#pragma once

#include "catalog/table_state.h"

namespace intarsia {

// As for TimeSeriesTable::JoinAsof. It checks the options and the columns of `left` at once.
Source JoinAsof(const TableStatePtr& state, const Source& left, const AsofOptions& options);

}  // namespace intarsia
