// The summary of a new snapshot.
#pragma once

#include <optional>

#include "commit/changes.h"

namespace intarsia {

// The specification's counters, and the changes' own keys. `manifests` are the new snapshot's.
Properties Summarize(const Changes& changes, const DataFiles& removed,
                     const ManifestFiles& manifests, const std::optional<Snapshot>& parent);

}  // namespace intarsia
