// Gathering the filled buckets of a table, from key summaries where they serve.
#pragma once

#include <optional>
#include <vector>
#include "catalog/table_state.h"
#include "keys/filled_buckets.h"

namespace intarsia {

struct Survey {
  Buckets buckets;
  // The buckets that were asked about; nothing if that is none.
  std::optional<BucketRun> range;
  FilledBuckets filled;  // Merged, and cut to the range.
};

// The table must have its schema. Throws InputError or SchemaMismatchError for bad options.
Survey TakeSurvey(const TableStatePtr& state, const CoverageOptions& options);

}  // namespace intarsia
