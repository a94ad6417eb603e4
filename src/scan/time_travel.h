// Choosing which state of a table to read.
#pragma once

#include <memory>
#include <optional>

#include "catalog/table_state.h"
#include "intarsia/scan.h"

namespace intarsia {

struct TableView {
  std::shared_ptr<const Schema> schema;
  std::optional<Snapshot> snapshot;  // None before the first rows.
};

// By `version`, `snapshot_id`, `tag` or `as_of_ms`. Throws InputError for one that is not kept.
TableView ChooseView(const TableState& state, const ScanOptions& options);
TableView ViewOfVersion(const TableState& state, uint64_t version);

// The last kept state from that time or before, which is an empty one if the table had no rows yet.
// Throws InputError if all are later.
TableView ViewUpTo(const TableState& state, int64_t time_ms);

// The time-series key, with the names and types that it has in the view. Throws
// SchemaMismatchError if the table or the view has none.
TimeSeriesKey KeyIn(const TableState& state, const TableView& view);
// The view's own fields for these columns of the current key. Throws likewise.
Fields KeyColumnsIn(const TableView& view, const Fields& columns);

}  // namespace intarsia
