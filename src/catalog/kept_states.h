// The states that thinning has kept. Iceberg drops the snapshot log before a hole in the history,
// so a table property says when they were current.
#pragma once

#include <set>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/updates.h"

namespace intarsia {

// With main as a table's only reference, Java before Iceberg 1.10 takes a snapshot behind a hole
// for one that was rolled back, and when it expires it, deletes the files that it added. So this
// tag stays for as long as there is such a snapshot.
inline constexpr const char* kThinnedTag = "intarsia-thinned";

struct KeptState {
  int64_t snapshot_id = 0;
  int64_t from_ms = 0;
  int64_t until_ms = 0;
};

// Oldest first, and only those that the table still has.
std::vector<KeptState> KeptStates(const TableMetadata& metadata);

// Adds the updates that keep the property and the tag true when these snapshots expire.
void RecordKeptStates(const TableMetadata& metadata, const std::set<int64_t>& expiring,
                      MetadataUpdates& updates);

}  // namespace intarsia
