// Merging small, unsorted and overlapping files, and applying deletes.
#pragma once

#include "intarsia/executor.h"
#include "intarsia/reports.h"
#include "jobs/job.h"
#include "maintain/merge_plan.h"

namespace intarsia {

bool NeedsOptimizing(const TableState& state);
OptimizeReport Optimize(TableHandle& table, Executor* executor = nullptr);
// As a step of upkeep, it rewrites no file just for its dead bytes: that would add the cost of a
// copy to each correction.
OptimizeReport OptimizeAsUpkeep(TableHandle& table, NewestFiles newest);

// The current delete files that apply to none of the versions that stay.
DataFiles DeadDeletes(const TableState& state, const FileVersions& staying);

// The function of Job::Kind::kMerge. It rewrites one of the groups that PlanMerges gives.
FileChanges OptimizeGroup(const Task& task);

}  // namespace intarsia
