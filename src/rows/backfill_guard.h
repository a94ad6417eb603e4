// Keeping a backfill on a table with no key from undoing what a rival wrote.
#pragma once

#include "jobs/job.h"

namespace intarsia {

// The function of Job::Kind::kCheckCells. The task's files are those that the backfill is about to
// fill in place of the trail's. Throws ConflictError unless it is sure that no value is lost.
FileChanges RequireUnchangedCells(const Task& task);

}  // namespace intarsia
