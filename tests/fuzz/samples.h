// One table with every type and transform, for the targets to share.
#pragma once

#include "iceberg/metadata.h"
#include "iceberg/value.h"

namespace intarsia::fuzz {

// A time series. Spec 0 has no fields, and spec 1 has every transform.
const TableMetadata& SampleMetadata();

// Different for each `row`, as far as the primitive type allows. Row 0 is the lowest, and row 5
// the highest, that it holds.
Value SampleValue(const Type& type, int row);
inline constexpr int kSampleRows = 6;

// kSampleRows rows in stored form. Unless the field is required, row 3 is null.
ArrayPtr SampleColumn(const Field& field);

}  // namespace intarsia::fuzz
