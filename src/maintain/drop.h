// Deleting a whole table.
#pragma once

#include <memory>
#include <string>

#include "catalog/table_state.h"

namespace intarsia {

// Deletes the folder and follows no link. Throws TableNotFoundError if it holds no table, and
// UnsupportedError if it holds another table too, or files that may be shared (gc.enabled=false).
void DropTableFolder(const std::shared_ptr<Storage>& storage, const std::string& root);

// As in intarsia/table.h.
void CheckCanPurge(const TableState& state);
bool UndoCreate(const TableState& state);

}  // namespace intarsia
