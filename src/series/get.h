// Rows by their keys.
#pragma once

#include "catalog/table_state.h"

namespace intarsia {

// As for Table::Get.
std::shared_ptr<arrow::Table> GetRows(const TableStatePtr& state, const Source& keys,
                                      const GetRowsOptions& options);

}  // namespace intarsia
