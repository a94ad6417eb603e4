// The span of the index in each manifest. Iceberg's list has partition values alone, so without it
// a change to a few rows would read every manifest.
#pragma once

#include <optional>
#include "catalog/table_state.h"
#include "iceberg/predicate.h"

namespace intarsia {

// Of the live files. A bound is absent if any of them lacks it.
IndexBounds BoundsOf(const ManifestEntries& entries, const Field& index);

// May match the bounds of each manifest that has one of the data files among `files`.
Predicate HoldsAnyOf(const DataFiles& files, const Field& index);

// An index value that no row of the current snapshot passes, if the manifest list shows one.
std::optional<int64_t> IndexCeiling(const TableState& state);

}  // namespace intarsia
