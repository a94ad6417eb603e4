// Keeping a backfill that has lost a race from undoing what the winner wrote.
#pragma once

#include "jobs/job.h"
#include "scan/plan.h"

namespace intarsia {

// The function of Job::Kind::kCheckCells. The task's files are those that the backfill is about to
// fill and that its first attempt did not plan. Throws ConflictError if a cell that it was to set,
// or is now to set, has had a value written to it since its start, or if that cannot be ruled out.
FileChanges RequireUnchangedCells(const Task& task);

}  // namespace intarsia
