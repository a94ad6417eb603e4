// What a state of the table records of its derived columns being right.
#pragma once

#include <optional>
#include <set>

#include "catalog/table_state.h"

namespace intarsia {

struct Standing {
  // The definitions up to this generation held in that snapshot, but for the columns of `unsure`.
  int64_t generation = 0;
  std::optional<int64_t> held_in;  // Nothing if the history no longer shows it.
  std::set<int> unsure;

  bool operator==(const Standing&) const = default;
};

// Of the current snapshot.
Standing StandingOf(const TableState& state);

// Says in the summary of a new snapshot that the definitions hold in it.
void RecordHeld(int64_t generation, const std::set<int>& unsure, Properties& summary);
// For one that says nothing itself: it has kept right what was right in the state before it.
void InheritStanding(const TableState& before, Properties& summary);

// The snapshots without which another engine's changes could no longer be worked out.
std::set<int64_t> SnapshotsThatRepairNeeds(const TableState& state);

// Retention has deleted the rows before this index value.
std::optional<int64_t> RecordedCutoff(const TableMetadata& metadata);

}  // namespace intarsia
