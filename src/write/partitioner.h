// Which partition each row falls in.
#pragma once

#include <functional>
#include <vector>

#include "iceberg/layout.h"

namespace intarsia {

// Gives the whole column at an index of the schema.
using ColumnLookup = std::function<ArrayPtr(size_t column)>;

// A partition or sort source after its transform. Throws UnsupportedError if the transform is not
// known or its column is gone.
ArrayPtr TransformSource(const Schema& schema, int source_id, const Transform& transform,
                         const ColumnLookup& column);

struct PartitionRows {
  Values partition;
  RowIndices rows;
};

// Keeps `rows`, which must not be empty, in their order within each partition.
std::vector<PartitionRows> SplitByPartition(const Schema& schema, const PartitionSpec& spec,
                                            const ColumnLookup& column, RowIndices rows);

}  // namespace intarsia
