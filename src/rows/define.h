// Changing a table's definitions of derived columns.
#pragma once

#include "derive/definitions.h"

namespace intarsia {

struct Redefinition {
  MetadataUpdates updates;  // None if the table has these definitions already.
  TableStatePtr target;
  Definitions definitions;
  KeptFunctions functions;  // Those that were given.
};

// Throws QueryError or SchemaMismatchError, which name the column.
Redefinition Redefine(const TableStatePtr& base, const DeriveOptions& options);

}  // namespace intarsia
