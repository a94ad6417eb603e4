// Computing columns from other columns of the same rows, and storing them by position.
#pragma once

#include <optional>
#include <string>
#include <vector>
#include "base/progress.h"
#include "intarsia/reports.h"
#include "scan/file_reader.h"
#include "write/computed_cells.h"

namespace intarsia {

// The unit of work. It is a plain value: with the table's metadata it says all that is to be done.
struct BackfillTask {
  FileVersion version;
  Fields reads;
  Fields columns;
  std::optional<Filter> filter;
};

// Computes the cells that `store` lacks, on this thread. Returns an empty function if no row
// matches.
CellSource RunBackfillTask(const BackfillTask& task, const Compute& compute, DeleteLoader& deletes,
                           ComputedCells& store, Progress& progress);

UpdateReport Backfill(TableHandle& table, const Compute& compute, const BackfillOptions& options);

}  // namespace intarsia
