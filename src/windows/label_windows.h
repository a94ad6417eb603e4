// Computing expressions at the times of an as-of join's labels.
#pragma once

#include "series/label_times.h"
#include "series/lookup.h"
#include "series/series_query.h"
#include "windows/computed_columns.h"

namespace intarsia {

// `rows` says which item of `bounds` each label has. The columns have one row for each label.
Fetched ComputeAtLabels(const ComputedColumns& computed, const SeriesQuery& query,
                        const Labels& labels, const RowIndices& rows,
                        const LabelTimes::Bounds& bounds, bool allows_exact, DeleteLoader& deletes);

}  // namespace intarsia
