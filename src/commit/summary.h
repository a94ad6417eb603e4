// The summary of a new snapshot.
#pragma once

#include <optional>

#include "commit/changes.h"

namespace intarsia {

// The specification's counters, and the changes' own keys. `manifests` are the new snapshot's.
Properties Summarize(const Changes& changes, const DataFiles& removed,
                     const ManifestFiles& manifests, const std::optional<Snapshot>& parent);

// The columns that a commit has set, as ranges of ids, since there may be thousands.
void RecordColumns(const Fields& columns, Properties& summary);
std::vector<std::string> RecordedColumns(const Snapshot& snapshot, const Schema& schema);

}  // namespace intarsia
