// Computing columns from other columns of the same rows, and storing them by position.
#pragma once

#include "commit/staged_files.h"
#include "intarsia/reports.h"
#include "write/task_codec.h"

namespace intarsia {

UpdateReport Backfill(TableHandle& table, const Compute& compute, const BackfillOptions& options);

// A worker's part: computes one file's cells and writes them.
FileChanges BackfillFile(const TableStatePtr& target, const Job& job, const FileVersion& version,
                         const Compute& compute, StagedFiles& staged);

}  // namespace intarsia
