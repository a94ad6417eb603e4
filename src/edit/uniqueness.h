// The rule of a time series: at most one row per entity and bucket.
#pragma once

#include <functional>
#include <vector>

#include "scan/plan.h"
#include "write/table_writer.h"

namespace intarsia {

// The file versions that stay in the table and may hold a matching row.
using RemainingFiles = std::function<FileVersions(const Predicate&)>;

// Throws DuplicateKeyError if two rows of `runs`, or one of them and a remaining row, share a
// bucket. Reads keys only where files' index bounds, widened to whole buckets, overlap.
// `are_runs_unique` says that an earlier attempt has compared the runs with each other.
void CheckUnique(const TableStatePtr& state, const std::vector<Run>& runs,
                 const RemainingFiles& remaining, StagedFiles& staged, bool are_runs_unique);

// The same among all the rows of a time series, for one that we may not have written.
void CheckWholeTableIsUnique(const TableStatePtr& state);

// The same for a plain table's identifier fields, which no append checks.
void CheckIdentifiersAreUnique(const TableStatePtr& state);
// Also refuses nulls and pending patches in the key columns, with SchemaMismatchError.
// `checked` are files that have passed before. It returns those that have now.
FileVersions CheckAdoptedKey(const TableStatePtr& state, const FileVersions& checked = {});

// The last sentence of a DuplicateKeyError, with a space before it. Empty if it does not apply.
Message AdviceOnEqualTimes(const IndexSpec& index);

}  // namespace intarsia
