// Writing the manifests and the manifest list of a new snapshot.
#pragma once

#include <set>
#include <string>

#include "commit/changes.h"
#include "commit/staged_files.h"

namespace intarsia {

// The child of the base's current snapshot. The paths of the files that it writes are added to
// `written`. Throws ConflictError if a removed file is not live in the base.
Snapshot WriteSnapshot(const TableState& base, const Changes& changes, StagedFiles& files,
                       std::set<std::string>& written);

}  // namespace intarsia
