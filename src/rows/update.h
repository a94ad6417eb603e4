// Setting columns of existing rows, found by key or by a filter.
#pragma once

#include "edit/editor.h"
#include "intarsia/reports.h"

namespace intarsia {

UpdateReport UpdateRows(TableHandle& table, const Source& source, const UpdateOptions& options);
UpdateReport UpdateWhere(TableHandle& table, const Filter& filter, const Constants& values,
                         UpdateMode mode);

// Reads a source of exactly these columns, and finds its rows. It refuses null and repeated keys.
Located MatchSource(const Source& source, const Fields& key, const Fields& assigned,
                    const Candidates& candidates, DeleteLoader& deletes);

UpdateReport ReportOnUpdate(const EditOutcome& outcome, UpdateMode mode);

}  // namespace intarsia
