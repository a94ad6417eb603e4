// Naming states of a table.
#pragma once

#include <optional>
#include <string>

#include "commit/transaction.h"
#include "scan/time_travel.h"

namespace intarsia {

// Other engines read a tag by its snapshot alone. So a state that has patches, or a schema newer
// than its snapshot's, gets a new snapshot first. Both return the table's version.
uint64_t Tag(TableHandle& table, const std::string& name, std::optional<uint64_t> version);
uint64_t DropTag(TableHandle& table, const std::string& name);

// Whether the reference is one of those by which we keep snapshots from other engines' expiry.
bool IsReservedRef(const std::string& name);

// `base` with the view as its current state, and with the schema and definitions of that time.
TableStatePtr AsItWas(const TableState& base, const TableView& view);

// Adds to `commit` a snapshot beside main that stands for the view, and returns its id. `copy` has
// changed the view's files so that no patch is left, and its summary names the view's version.
int64_t AddCopy(Transaction& transaction, const TableState& base, const TableView& view,
                Changes copy, Changes& commit);

}  // namespace intarsia
