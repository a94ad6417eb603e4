// Merging small, unsorted and overlapping files, and applying deletes.
#pragma once

#include "commit/changes.h"
#include "commit/staged_files.h"
#include "intarsia/executor.h"
#include "intarsia/reports.h"
#include "scan/delete_loader.h"

namespace intarsia {

bool NeedsOptimizing(const TableState& state);
OptimizeReport Optimize(TableHandle& table, Executor* executor = nullptr);

// Rewrites one of the groups that PlanMerges gives.
FileChanges OptimizeGroup(const FileVersions& group, DeleteLoader& deletes, StagedFiles& staged);

}  // namespace intarsia
