// A scan with columns that are computed as it goes.
#pragma once

#include "scan/batch_reader.h"
#include "series/series_query.h"
#include "windows/computed_columns.h"

namespace intarsia {

// `columns` are the result's: stored ones, and the fields of `computed`.

// For expressions of one row. `read` gives the scan's rows with any stored columns.
NextRows ComputedRowByRow(const Fields& columns, const ComputedColumns& computed, const Fields& key,
                          const std::function<NextRows(const Fields&)>& read);

// In key order. Windows see every row of the query's entities, whether or not it meets the filter.
NextRows ComputedOverWindows(const Fields& columns, const ComputedColumns& computed,
                             const SeriesQuery& query, std::shared_ptr<const BoundFilter> filter);

}  // namespace intarsia
