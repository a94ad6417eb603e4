// Adding columns and setting them by key, in one commit.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/options.h"
#include "intarsia/reports.h"

namespace intarsia {

SetColumnsReport SetColumns(TableHandle& table, const Source& source,
                            const SetColumnsOptions& options);

}  // namespace intarsia
