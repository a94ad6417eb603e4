// Following another engine's snapshot back to the last one that we committed before it.
#pragma once

#include <optional>

#include "catalog/table_state.h"

namespace intarsia {

bool IsOurs(const Snapshot& snapshot);
// Whether the kept snapshots show that only our commits lead from `then` to `now`.
bool HasOnlyOurCommits(const TableMetadata& then, const TableMetadata& now);

// By the snapshots that `metadata` keeps.
Ancestry FindAncestry(const TableMetadata& metadata, const Snapshot& snapshot);
// Where an expiry has cut the line, it goes on in earlier metadata files.
Ancestry FindAncestry(const TableState& table, const Snapshot& snapshot);

}  // namespace intarsia
