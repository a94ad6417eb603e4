// What our properties add to an Iceberg schema: the key of a time series, and notes on types.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/updates.h"

namespace intarsia {

enum class BucketRule : uint8_t {
  kClock,  // Hours follow the clock of the table's zone, and weeks begin on Monday.
  kEpoch,  // Both count from the epoch, as in the tables of release 0.1.
};

struct TimeSeriesKey {
  IndexSpec spec;
  // The entities, the index, and any sequence column. Empty until the table has a schema.
  Fields fields;
  std::vector<std::string> pending_partition_by;
  BucketRule bucket_rule = BucketRule::kClock;

  size_t index_place() const { return fields.size() - (spec.sequence_column ? 2 : 1); }
  const Field& index() const { return fields.at(index_place()); }
  Fields entities() const;
  Fields entities_and_index() const { return Concatenated(entities(), {index()}); }
};

// The names of the key's columns, in its order.
std::vector<std::string> KeyNames(const IndexSpec& spec);

// Throws CorruptTableError if the properties do not fit the schema.
std::optional<TimeSeriesKey> ReadTimeSeriesKey(const TableMetadata& metadata);

// One of the table's schemas as users see it: with its TypeNotes, and with no columns while the
// first append is still to come.
std::shared_ptr<const Schema> VisibleSchema(const TableMetadata& metadata,
                                            std::shared_ptr<const Schema> stored);

// Refuses none, and a repeated or unknown name, with a SchemaMismatchError; `argument` is how the
// caller knows the list.
Fields ColumnsNamed(const Schema& schema, const std::vector<std::string>& names,
                    std::string_view argument);

// Makes `fields` the current schema, and records their TypeNotes. Returns the schema.
std::shared_ptr<const Schema> ChangeSchema(const TableMetadata& base, Fields fields,
                                           std::vector<int> identifier_ids,
                                           MetadataUpdates& updates);

}  // namespace intarsia
