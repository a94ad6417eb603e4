// An index value that no row of a snapshot passes, kept in its summary. An append of later rows
// needs no manifest to know that their buckets are free.
#pragma once

#include <optional>
#include "catalog/table_state.h"
#include "commit/changes.h"

namespace intarsia {

// That of the current snapshot, if it records one for this index.
std::optional<int64_t> IndexCeiling(const TableState& state);

// Adds it to the summary of the snapshot that `changes` will make, where it can be known.
void RecordIndexCeiling(const TableState& base, Changes& changes);

}  // namespace intarsia
