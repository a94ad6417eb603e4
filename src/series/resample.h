// Aggregates over buckets of the index.
#pragma once

#include "catalog/table_state.h"

namespace intarsia {

// As for TimeSeriesTable::Resample. It checks the options at once.
Source Resample(const TableStatePtr& state, const ResampleOptions& options);

}  // namespace intarsia
