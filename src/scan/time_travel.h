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

}  // namespace intarsia
