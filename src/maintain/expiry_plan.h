// Choosing the snapshots that expire.
#pragma once

#include <string>
#include <vector>

#include "catalog/table_state.h"
#include "intarsia/options.h"

namespace intarsia {

// With a patch snapshot's id, this names the tag that keeps it behind a hole in its branch.
inline constexpr const char* kKeptPatchesPrefix = "intarsia-patches-kept.";

// So many of the newest states are never thinned. Only the fault sweeps change it, since they read
// every kept state after each fault.
inline int64_t unthinned_states = 100;

struct Expiry {
  std::vector<Snapshot> kept;
  std::vector<Snapshot> expired;
  std::vector<std::string> expired_refs;
  std::vector<int64_t> lone_patches;  // Kept patch snapshots that need such a tag.
  bool thins = false;                 // Flushes may have expired before their age.
  bool leaves_hole = false;           // Otherwise than by thinning.
};

Expiry PlanExpiry(const TableState& base, const ExpireOptions& options);

// Of exactly the snapshots with sequence numbers from `first` to `last`, and of the older patch
// snapshots that no state needs. No kept state or user's reference may rest on one of them.
Expiry PlanExpiryBetween(const TableState& base, int64_t first, int64_t last);

std::vector<int64_t> IdsOf(const std::vector<Snapshot>& snapshots);

}  // namespace intarsia
