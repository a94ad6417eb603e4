// Finding, and deleting, the files that no kept snapshot uses.
#pragma once

#include <span>
#include "catalog/table_state.h"
#include "intarsia/object_store.h"
#include "intarsia/reports.h"

namespace intarsia {

VacuumReport Vacuum(const TableState& held, int64_t older_than_ms, bool apply);

// Whether the files of snapshots that were thinned a short while ago count as used.
enum class Thinned : uint8_t { kSpare, kTake };

// The files in our folders that no kept snapshot uses, whatever their age. `state` is then the
// newest version.
std::vector<ListedObject> FindUnused(TableStatePtr& state, Thinned thinned);

// Returns those that were still unused, and are deleted.
std::vector<UnusedFile> DeleteUnlessUsed(const TableStatePtr& state,
                                         std::span<const UnusedFile> files);

// Throws UnsupportedError unless files that no snapshot names may be deleted.
void CheckMayVacuum(const TableState& newest);

// Hadoop keeps the checksum of "x" in ".x.crc", which shares its fate. Any other file is its own.
std::string OwnerOf(const std::string& path);

}  // namespace intarsia
