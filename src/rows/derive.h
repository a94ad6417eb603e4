// Defining derived columns, and computing all that is stale in them.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/options.h"
#include "intarsia/reports.h"

namespace intarsia {

DeriveReport Derive(TableHandle& table, const DeriveOptions& options);

// For upkeep. It leaves a function's nulls alone, and commits even if no cell differs, so that the
// last state that was right may expire. Nothing if the handle's version needs no repair.
std::optional<DeriveReport> RepairStale(TableHandle& table);

}  // namespace intarsia
