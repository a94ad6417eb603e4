// Batch ids, which make a repeated append a no-op. They count on main's ancestors only.
#pragma once

#include <set>
#include <string>

#include "iceberg/updates.h"

namespace intarsia {

// Throws InputError for one that is empty or too long.
void CheckBatchId(const std::optional<std::string>& batch_id);
bool IsBatchCommitted(const TableMetadata& metadata, const std::optional<std::string>& id);

// Moves the ids that expiring these snapshots would lose to a property that holds the latest
// 10,000.
void PreserveBatchIds(const TableMetadata& base, const std::set<int64_t>& expiring,
                      MetadataUpdates& updates);

}  // namespace intarsia
