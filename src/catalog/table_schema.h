// What our properties add to an Iceberg schema: the key of a time series, and the sizes of lists.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/updates.h"

namespace intarsia {

struct TimeSeriesKey {
  IndexSpec spec;
  Fields fields;  // The entities, then the index. Empty until the table has a schema.
  std::vector<std::string> pending_partition_by;
};

// Throws CorruptTableError if the properties do not fit the schema.
std::optional<TimeSeriesKey> ReadTimeSeriesKey(const TableMetadata& metadata);

// One of the table's schemas as users see it: with list sizes, and with no columns while the first
// append is still to come.
std::shared_ptr<const Schema> VisibleSchema(const TableMetadata& metadata,
                                            std::shared_ptr<const Schema> stored);

// Makes `fields` the current schema, and records their list sizes. Returns the schema.
std::shared_ptr<const Schema> ChangeSchema(const TableMetadata& base, Fields fields,
                                           std::vector<int> identifier_ids,
                                           MetadataUpdates& updates);

}  // namespace intarsia
