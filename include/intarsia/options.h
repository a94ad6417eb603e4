// The arguments of the calls in table.h.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace intarsia {

// Any Arrow data. It is read once, batch by batch, and may be larger than memory.
using Source = std::shared_ptr<arrow::RecordBatchReader>;

using Properties = std::map<std::string, std::string>;

// What makes a table a time series. The key is the entity columns plus the index column.
struct IndexSpec {
  std::string index_column;
  std::string index_type;  // "int64", "uint64", "timestamp" or "date"
  // A positive integer, or for times a duration: "100ms", "15m", "1h", "2 days", "1mo". A table
  // holds at most one row per entity and bucket; without this, per entity and index value.
  std::optional<std::string> index_granularity;
  std::vector<std::string> entity_columns;
  std::optional<std::string> timezone;  // The calendar of days and months, as an IANA name.
};

// What every new table can be given.
struct TableOptions {
  std::vector<std::string> partition_by;  // "day(ts)", "bucket(16, id)", "truncate(4, s)", "site"
  Properties properties;
  int format_version = 2;  // 2 or 3
};

struct TimeSeriesOptions : TableOptions {
  IndexSpec index;
  std::shared_ptr<arrow::Schema> schema;  // If null, the first append sets it.
};

struct CreateTableOptions : TableOptions {
  std::vector<std::string> sort_by;  // "ts", "ts desc", "day(ts) desc nulls last"
  std::vector<std::string> keys;     // Required identifier fields; Append does not check them.
};

struct AppendOptions {
  // An id that was already committed makes the call a no-op.
  std::optional<std::string> batch_id;
  // "zstd", "snappy", "gzip", "lz4", "brotli" or "uncompressed". Default: the table's setting.
  std::optional<std::string> compression;
  std::optional<int64_t> max_rows_per_row_group;
  std::optional<int64_t> max_bytes_per_row_group;  // Before encoding.
};

struct UpdateOptions {
  std::vector<std::string> columns;  // To assign. The source holds the key and exactly these.
  uint64_t expected_version = 0;     // The handle and the stored table must both be at it.
  // The columns to match on. Default: the time-series key, else the identifier fields.
  std::optional<std::vector<std::string>> on;
};

enum class DeleteMode : uint8_t { kCopyOnWrite, kMergeOnRead };

// With neither limit, the table's history.expire.* properties decide.
struct ExpireOptions {
  std::optional<int64_t> older_than_ms;  // Since the epoch.
  std::optional<int64_t> keep_last;
  bool dry_run = false;
};

// Reads "90d", "15m" or "2 hours" as microseconds. Throws InputError, also for months.
int64_t ParseDurationMicros(std::string_view text);

}  // namespace intarsia
