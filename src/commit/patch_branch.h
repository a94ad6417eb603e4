// Keeping the branch of patches in step with main.
#pragma once

#include <set>
#include <string>
#include "commit/changes.h"
#include "commit/staged_files.h"

namespace intarsia {

// Adds a patch snapshot to `changes` if they alter the pending patches, and names the one that
// holds afterwards in their summary. The paths of the manifests that it writes are added to
// `written`.
void RecordPatches(const TableState& base, Changes& changes, StagedFiles& files,
                   std::set<std::string>& written);

// A worker's part of PatchesAsMatched: the outdated patches, and those that take their place.
FileChanges StoreMatchedPatches(const TableState& state, StagedFiles& files);

}  // namespace intarsia
