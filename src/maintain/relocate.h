// Making a copied or moved folder a table of its own.
#pragma once

#include <cstdint>

#include "catalog/table_state.h"

namespace intarsia {

// Gives it a new UUID and rewrites the paths in every kept snapshot. Returns the version
// afterwards; a table that is where it says it is stays as it is.
uint64_t Relocate(TableHandle& table);

}  // namespace intarsia
