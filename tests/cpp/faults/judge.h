// The one check that every run ends with.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include "faults/operations.h"
#include "faults/simulated_storage.h"

namespace intarsia {

// All that a user can see of a table, as text. It names no file and no snapshot id.
struct View {
  uint64_t version = 0;  // 0 if there is no table.
  std::string content;   // The schema, the rows, the user's properties and the tags.
  std::string history;   // Our properties, pending patches, and each kept snapshot's rows.

  auto operator<=>(const View&) const = default;
  std::string ToString() const;
};

std::optional<Table> OpenIfThere(const StoragePtr& storage);

// Remembers its answers, since many faults leave the same disk.
class Judge {
 public:
  // Throws if the table or one of its snapshots cannot be read.
  const View& See(const SimulatedDisk& disk);

  // Throws std::runtime_error, or the engine's error, unless: every kept snapshot reads and a deep
  // verify passes; the next write succeeds; a vacuum removes the debris and nothing else; and a
  // power cut after each of those harms nothing.
  void RequireSound(const SimulatedDisk& disk);

 private:
  std::map<size_t, View> views_;
  std::set<size_t> sound_;
};

// Throws unless the derived column `pair`, if there is one, is the sum of two rows' `v` or counts
// as stale. Returns which of these it is.
std::string RequireRightPairs(const Table& table);

// Throws std::runtime_error.
void Require(bool holds, const std::string& otherwise);

}  // namespace intarsia
