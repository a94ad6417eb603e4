// The last-value index: each entity's newest row, in one Parquet file.
#pragma once

#include <arrow/table.h>
#include <vector>
#include "index/index_file.h"

namespace intarsia {

inline constexpr const char* kLastValuesName = "last-values.parquet";

IndexState LastValuesState(const TableState& state);

// Fetches a small index into the cache of a table that is being opened on an object store, so that
// Latest takes no further round trip. It reports no failure.
void PrefetchLastValues(Storage& storage, const std::string& root, ManifestCache& cache);

// Brings the index up to date, and returns false if there was nothing to write.
bool UpdateLastValues(const TableStatePtr& state);

// Derives the index of `now` from that of `base`, if that is current. `appended` holds the newest
// rows of what lies between them.
void ExtendLastValues(const TableState& base, const TableStatePtr& now,
                      const std::vector<Arrays>& appended);

// Whether an index that claims to be current is what the data files give.
bool LastValuesAreRight(const TableStatePtr& state);

std::shared_ptr<arrow::Table> Latest(const TableStatePtr& state, const LatestOptions& options);

}  // namespace intarsia
