// Setting columns of existing rows, by key.
#pragma once

#include "catalog/table_state.h"
#include "intarsia/reports.h"

namespace intarsia {

UpdateReport UpdateRows(TableHandle& table, const Source& source, const UpdateOptions& options);

// The named columns. Throws SchemaMismatchError for none, and for a repeated or unknown name;
// `argument` is how the caller knows the list.
Fields ColumnsNamed(const Schema& schema, const std::vector<std::string>& names,
                    std::string_view argument);

}  // namespace intarsia
