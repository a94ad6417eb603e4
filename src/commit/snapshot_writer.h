// Writing the manifests and the manifest list of a new snapshot.
#pragma once

#include <set>
#include <string>

#include "commit/changes.h"
#include "commit/staged_files.h"

namespace intarsia {

// Where a new snapshot stands.
struct Lineage {
  std::optional<Snapshot> from;  // Whose files it starts with.
  std::optional<int64_t> parent_id;
};

// The paths of the files that it writes are added to `written`. Throws ConflictError if a removed
// file is not among those that it starts with.
Snapshot WriteSnapshot(const TableState& base, const Lineage& lineage, const Changes& changes,
                       StagedFiles& files, std::set<std::string>& written);

}  // namespace intarsia
