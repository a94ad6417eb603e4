// The state that an update's values were computed from, which may have expired since.
#pragma once

#include <optional>

#include "commit/overtaking.h"
#include "commit/transaction.h"

namespace intarsia {

struct StartingPoint {
  TableStatePtr state;  // A version that knows the snapshot and its patches.
  std::optional<Snapshot> snapshot;
};

// Nothing if the version is lost. `held` is the caller's handle. If the state has been thinned, the
// transaction's lease keeps its files from now on.
std::optional<StartingPoint> FindStartingPoint(const Transaction& transaction,
                                               const TableStatePtr& held, uint64_t version);

// The update cannot go on from the version `from`.
ConflictError CannotRebase(uint64_t from, const TableState& now, const std::string& cause);

// Runs `body`, which reads the files of a snapshot of the version `from`. If that has expired and
// its files are gone, it throws ConflictError.
template <typename Body>
auto WhileReadingVersion(uint64_t from, const std::optional<Snapshot>& snapshot,
                         const TableState& now, Body&& body) {
  try {
    return body();
  } catch (const CorruptTableError& error) {
    if (snapshot && !now.metadata().FindSnapshot(snapshot->id) && IsAboutMissingFile(now, error))
      throw CannotRebase(from, now, "that version has expired");
    throw;
  }
}

}  // namespace intarsia
