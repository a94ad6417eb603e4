// Merging small, unsorted and overlapping files, and applying deletes.
#pragma once

#include "intarsia/executor.h"
#include "intarsia/reports.h"
#include "jobs/job.h"
#include "maintain/merge_plan.h"

namespace intarsia {

bool NeedsOptimizing(const TableState& state);
OptimizeReport Optimize(TableHandle& table, Executor* executor = nullptr,
                        NewestFiles newest = NewestFiles::kMerge);

// The function of Job::Kind::kMerge. It rewrites one of the groups that PlanMerges gives.
FileChanges OptimizeGroup(const Task& task);

}  // namespace intarsia
