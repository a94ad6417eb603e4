// Noticing that a catalog keeps files in a table's folder which its metadata does not name.
#pragma once

#include "catalog/table_state.h"

namespace intarsia {

// These throw UnsupportedError.

// For a table that commits in its folder, and that a catalog has since been given and committed to.
void RefuseLaterCatalogCommits(const TableState& state);
// A catalog's table keeps its folder when it is renamed, and a new one of the old name gets it too.
void RefuseFolderOfAnotherTable(const TableState& state);

}  // namespace intarsia
