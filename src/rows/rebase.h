// Carrying an update over the commits that came after the version it was computed from.
#pragma once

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

// Moves it to `now`. Throws ConflictError if a row is gone or has other values in the assigned
// columns, and KeyMatchError if its key has become ambiguous.
void Rebase(MatchedUpdate& update, const TableStatePtr& now);

}  // namespace intarsia
