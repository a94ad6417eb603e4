// The columns that a call names, and the rules on which may be matched on or assigned.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "catalog/table_state.h"

namespace intarsia {

// These throw SchemaMismatchError.

// The table's key, if it has one that rows can be matched on.
Fields RowKeyOf(const TableState& state);

// `on`, else the table's key. They come back optional, since a null key has an error of its own.
Fields MatchColumns(const TableState& state, const std::optional<std::vector<std::string>>& on);

// `verb` is what cannot be done to a derived column, such as "assigned".
void RefuseDerived(const TableState& state, const Fields& columns, std::string_view verb);
// The names of the derived columns that a source holds.
std::vector<std::string> DerivedAmong(const TableState& state, const arrow::Schema& source);

// Refuses derived columns, those of `matched_on` and of the table's key, and those that patches
// find rows by.
void CheckAssignable(const TableState& state, const Fields& assigned,
                     const Fields& matched_on = {});

// The columns by which a patch finds its rows again: the table's key, else `unique`. Also refuses
// what no patch can assign.
Fields PatchEqualityColumns(const TableState& state, const Fields& assigned, const Fields& unique);

// The same columns in a later version. Throws ConflictError if one is gone or has another type.
Fields SameColumnsIn(const TableState& now, const Fields& columns, uint64_t version_then);

}  // namespace intarsia
