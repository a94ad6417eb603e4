// Encoding a flat column, with plain or dictionary pages of format 1.
#pragma once

#include <arrow/api.h>
#include "parquet/encoder.h"

namespace intarsia {

// A Parquet file of this one column. `element` is its FlatElement. `dictionary_entries` is an
// estimate. Without one, or if the dictionary passes its size limit, the whole chunk is plain.
std::shared_ptr<arrow::Buffer> EncodeFlat(const Field& field, ThriftStruct element,
                                          const arrow::Array& values,
                                          std::optional<int64_t> dictionary_entries,
                                          arrow::Compression::type codec,
                                          const EncodeOptions& options);

}  // namespace intarsia
