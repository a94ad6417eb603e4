// What a resampling must know beyond the rows in its range.
#pragma once

#include <vector>

#include "series/bucket_rows.h"
#include "series/series_query.h"

namespace intarsia {

inline constexpr int64_t kMaxFilledBuckets = 100'000'000;

// Rows outside the range, with the columns of `reading`: for each entity, the values that hold into
// it or show that one holds to its end, and an empty row for a named entity that must be listed.
// Throws InputError if a fill would add too many buckets.
std::vector<OrderedRows> RowsAroundRange(const SeriesQuery& query,
                                         const std::optional<Filter>& filter,
                                         const ResamplePlan& plan, const GroupReading& reading);

}  // namespace intarsia
