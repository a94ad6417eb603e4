// Finding the patches that are pending in a state of the table.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include "scan/plan.h"

namespace intarsia {

inline constexpr const char* kPatchBranch = "intarsia-patches";
// Release 0.1 tagged states with patches. With such a tag's name, this names its patch snapshot.
inline constexpr const char* kPatchTagPrefix = "intarsia-patches.";

// Whether there is a snapshot of patches, and it is not empty.
bool HasLivePatches(const std::optional<Snapshot>& patches);

// The patch snapshot that a state names or inherits. Throws CorruptTableError if it is missing.
std::optional<Snapshot> PatchSnapshotOf(const TableState& table, const Snapshot& state);
bool HasLostPatches(const TableState& table, const Snapshot& state);
// The same, as they will be once the earlier metadata files are gone.
std::optional<Snapshot> PatchSnapshotOf(const TableMetadata& metadata, const Snapshot& state);
bool HasLostPatches(const TableMetadata& metadata, const Snapshot& state);

// The path of the data file that a patch belongs to; nothing if the file is no patch.
std::optional<std::string> PatchedFile(const DataFile& patch);

[[noreturn]] void ThrowPatchHasNoFile(const DataFile& patch);

// Every row that they name is live in `snapshot`.
std::shared_ptr<const PatchSet> PatchesOf(const TableState& state,
                                          const std::optional<Snapshot>& snapshot);

// The versions that may hold a matching row, with the snapshot's own patches.
FileVersions PlanFiles(const TableState& state, const std::optional<Snapshot>& snapshot,
                       const Predicate& predicate = {});

// Whether PatchesOf may have to read rows for the current snapshot, to find patched ones again.
bool MayNeedMatching(const TableState& state);
// The current snapshot's patches, given what another process made of them: it has found `outdated`
// and stored `matched` in their place.
std::shared_ptr<const PatchSet> PatchesAsMatched(const TableState& state, const DataFiles& matched,
                                                 const DataFiles& outdated);

}  // namespace intarsia
