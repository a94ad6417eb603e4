// Sorting rows as a table's files hold them.
#pragma once

#include "catalog/table_state.h"
#include "keys/key_sort.h"
#include "write/partitioner.h"

namespace intarsia {

// A time series is in key order, whatever its metadata says. The id is 0 unless the table declares
// this very order.
SortOrder OrderToWrite(const TableState& state);

// Stable. Only a time series gets more than `order`.
SortedKeys SortRows(const TableState& state, const SortOrder& order, const ColumnLookup& column,
                    int64_t rows);

}  // namespace intarsia
