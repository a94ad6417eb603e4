// The files that snapshots use, and the rule on when any may be deleted.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "catalog/table_state.h"

namespace intarsia {

enum class OnUnreadable : uint8_t { kThrow, kSkip };

// The manifest lists, manifests, statistics and live data, delete and patch files, by their
// resolved paths. `with_removed` adds those that a manifest lists as removed.
std::set<std::string> ReachableFiles(const TableState& state,
                                     const std::vector<Snapshot>& snapshots,
                                     OnUnreadable on_unreadable, bool with_removed = false);

// Whether it may be a data file, a delete file or a manifest.
bool HasEndingOfTableFile(const std::string& path);

// Whether the path lies among the data files, but is of a kind that no Iceberg writer makes.
bool IsUsersFile(const std::string& root, const std::string& path);

// Throws UnsupportedError if others may be using files that this table's metadata does not show.
void CheckMayDeleteFiles(const TableState& state);

}  // namespace intarsia
