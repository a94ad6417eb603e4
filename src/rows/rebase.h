// Carrying an update over the commits that came after the version it was computed from.
#pragma once

#include "edit/editor.h"
#include "scan/locate.h"

namespace intarsia {

// The new values of an update, with the places of their rows in one version.
struct MatchedUpdate {
  uint64_t expected_version = 0;
  TableStatePtr state;
  std::optional<Snapshot> snapshot;
  Fields assigned;
  Fields key;  // Tells the rows apart, if anything does.
  bool needs_unique_key = false;
  Located cells;
};

// The columns that an update assigns in one version of the table.
struct AssignedColumns {
  Fields fields;
  MetadataUpdates updates;  // They add those that are new.
};

// Moves the update to each version that it tries to commit after. Throws ConflictError if a row is
// gone or has other values in the assigned columns, and KeyMatchError if its key has become
// ambiguous.
EditOutcome CommitRebasing(const Transaction& transaction, Editor& editor, MatchedUpdate update,
                           const std::function<AssignedColumns(const TableState&)>& columns_in);

}  // namespace intarsia
