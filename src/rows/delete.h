// Deleting rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "edit/file_edit.h"
#include "intarsia/scan.h"

namespace intarsia {

int64_t DeleteWhere(TableHandle& table, const Filter& filter, std::optional<DeleteMode> mode,
                    std::optional<int64_t> retention_cutoff = std::nullopt);
int64_t DeleteByEquality(TableHandle& table, const Source& rows,
                         const std::vector<std::string>& columns);

// Of the matching rows, or with no filter, all.
RowEdits DeletingMatches(const TableState& state, const std::optional<Filter>& filter);

}  // namespace intarsia
