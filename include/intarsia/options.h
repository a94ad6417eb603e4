// The arguments of the calls in table.h.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "intarsia/scan.h"

namespace intarsia {

class Error;
class Executor;
struct GivenRows;

// Any Arrow data. It is read once, batch by batch, and may be larger than memory. One that a call
// has read from is an InputError the second time.
using Source = std::shared_ptr<arrow::RecordBatchReader>;

using Properties = std::map<std::string, std::string>;

// What makes a table a time series. The key is the entity columns, the index column, and the
// sequence column if there is one.
struct IndexSpec {
  std::string index_column;
  std::string index_type;  // "int64", "uint64", "timestamp" or "date"
  // A positive integer, or for times a duration: "100ms", "15m", "1h", "2 days", "1mo". A table
  // holds at most one row per entity and bucket; without this, per entity and index value.
  std::optional<std::string> index_granularity;
  std::vector<std::string> entity_columns;
  std::optional<std::string> timezone;  // The clock and calendar of buckets, as an IANA name.
  // An integer column that orders the rows which share an entity and an index value. Such a table
  // has no granularity.
  std::optional<std::string> sequence_column;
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
  // Adds the column `_ingest_ts`: when the row arrived, unless the source says.
  bool ingest_time = false;
  // A duration, such as "90d". Maintain deletes the rows whose index is older than that.
  std::optional<std::string> retention;
};

struct CreateTableOptions : TableOptions {
  std::vector<std::string> sort_by;  // "ts", "ts desc", "day(ts) desc nulls last"
  std::vector<std::string> keys;     // Required identifier fields; Append does not check them.
};

struct AppendOptions {
  // An id that was already committed makes the call a no-op, or with other rows an InputError.
  std::optional<std::string> batch_id;
  // "zstd", "snappy", "gzip", "lz4", "brotli" or "uncompressed". Default: the table's setting.
  std::optional<std::string> compression;
  std::optional<int64_t> max_rows_per_row_group;
  std::optional<int64_t> max_bytes_per_row_group;  // Before encoding.
};

enum class UpdateMode : uint8_t {
  kRewrite,  // New data files. Every Iceberg engine sees the values at once.
  // Partial update files, whose cost follows the change. Other engines see the old values until
  // Fold. It needs a unique key, and assigns no partition source.
  kPatch,
};

enum class Match : uint8_t { kOne, kAll };  // The table rows that one source row may meet.

enum class OnConflict : uint8_t {
  kFail,
  // Goes on over later commits, as long as the rows that the source meets at `expected_version`
  // still exist, with the same values in the assigned columns.
  kRebase,
};

struct UpdateOptions {
  std::vector<std::string> columns;  // To assign. The source holds the key and exactly these.
  uint64_t expected_version = 0;     // The handle and the stored table must both be at it.
  // The columns to match on. Default: the time-series key, else the identifier fields.
  std::optional<std::vector<std::string>> on;
  UpdateMode mode = UpdateMode::kRewrite;
  Match match = Match::kOne;
  OnConflict on_conflict = OnConflict::kFail;
};

struct SetColumnsOptions {
  std::optional<std::vector<std::string>> on;  // As for an update.
  UpdateMode mode = UpdateMode::kRewrite;
  // The version that the values were computed from. Default: the handle's.
  std::optional<uint64_t> expected_version;
};

// What a null in the source does to a stored value.
enum class Nulls : uint8_t { kClear, kKeep };

struct UpsertOptions {
  std::optional<std::vector<std::string>> on;  // As for an update.
  bool last_wins = false;  // Of several source rows for a key; otherwise they are an error.
  std::optional<Filter> delete_missing;  // Rows that match it and are not in the source go.
  std::optional<std::string> batch_id;
  UpdateMode mode = UpdateMode::kRewrite;  // For the rows that exist.
  Nulls nulls = Nulls::kClear;
};

// Takes the `reads` columns of some rows, and returns the `columns` of the same rows. It is called
// on the caller's thread, and throws InputError if it fails on one of the rows.
using Compute =
    std::function<std::shared_ptr<arrow::RecordBatch>(const std::shared_ptr<arrow::RecordBatch>&)>;

enum class OnError : uint8_t {
  kRaise,
  kNull,  // A batch that fails is halved until the failing rows are found. They get nulls.
};

struct BackfillOptions {
  std::vector<std::string> reads;
  // One of these two: columns that exist, or fields that are added where the table lacks them.
  std::vector<std::string> columns;
  std::shared_ptr<arrow::Schema> fields;
  std::optional<Filter> filter;
  UpdateMode mode = UpdateMode::kRewrite;
  // Keeps what is computed under this name until the commit, so that a rerun skips it.
  std::optional<std::string> resume;
  // Runs one task for each data file. Its workers bring the function, so the caller's may be empty.
  Executor* executor = nullptr;
  std::optional<int64_t> batch_size;  // The most rows that the function is given at once.
  OnError on_error = OnError::kRaise;
};

// A function of one row. The table stores its `reads` and `version`, and the handle keeps the rest.
struct DerivedFunction {
  Compute compute;  // It returns the one column. A writer calls it on the thread that flushes.
  std::vector<std::string> reads;
  std::shared_ptr<arrow::DataType> type;
  std::string version;
  Executor* executor = nullptr;  // For this call alone. Its workers bring the function.
};

// With neither an expression nor a function, the definition is forgotten and the values stay.
struct DerivedColumn {
  std::string name;
  std::optional<std::string> expression;
  std::optional<DerivedFunction> function;
};

struct DeriveOptions {
  std::vector<DerivedColumn> columns;
  UpdateMode mode = UpdateMode::kRewrite;
  bool replace = false;  // A plain column may be taken over.
  bool dry_run = false;  // No function is called, and nothing is stored.
};

// What becomes of a row whose bucket is taken, in a writer's buffer or in the table.
enum class Duplicates : uint8_t {
  kError,  // It is refused.
  kFirst,  // It is dropped.
  kLast,   // It replaces the other. At the very same key, only the fields that it gives do.
};
enum class NewColumns : uint8_t { kError, kAdd };

// It is called on the thread of a call, or on the writer's own, and never on two at once.
using OnRefusal = std::function<void(const GivenRows&, const Error&)>;

struct WriterOptions {
  int64_t flush_ms = 1000;
  std::optional<int64_t> max_rows;  // So many buffered rows start a flush too.
  Duplicates duplicates = Duplicates::kError;
  NewColumns new_columns = NewColumns::kError;
  UpdateMode mode = UpdateMode::kRewrite;  // For the rows that are replaced.
  OnRefusal on_error;                      // Without it, the writer's next call throws.
  bool maintain = true;                    // The writer does the table's upkeep.
};

// Exactly one of `from_version`, `from_tag` and `since_ms` says where to start.
struct ChangesOptions {
  std::optional<uint64_t> from_version;
  std::optional<uint64_t> to_version;          // Default: the handle's.
  std::optional<std::vector<std::string>> on;  // As for an update.
  std::optional<std::string> from_tag;
  std::optional<int64_t> since_ms;  // Since the epoch.
  bool summary = false;             // In place of the rows: `change`, `column` and `rows`.
};

enum class DeleteMode : uint8_t { kCopyOnWrite, kMergeOnRead };

// With neither limit, the table's history.expire.* properties decide, and a snapshot's age counts
// from when it stopped being current.
struct ExpireOptions {
  std::optional<int64_t> older_than_ms;  // Since the epoch.
  std::optional<int64_t> keep_last;
  bool dry_run = false;
};

struct LatestOptions {
  std::optional<std::vector<std::string>> columns;  // Beside the key. Default: all.
  Entities entities;
  // At most one of these two picks an earlier state, as for a scan.
  std::optional<uint64_t> version;
  std::optional<std::string> tag;
};

struct GetRowsOptions {
  std::optional<std::vector<std::string>> columns;  // Beside the key. Default: all.
  std::optional<uint64_t> version;
  std::optional<std::string> tag;
};

struct AsofOptions {
  std::optional<std::vector<std::string>> columns;  // Default: all but the entity and the index.
  // The time and the entity columns of `left`. Default: those of the same names as the table's.
  std::optional<std::string> on;
  std::optional<std::vector<std::string>> by;
  // The greatest age of a match: a duration, or on an integer index a number.
  std::optional<std::string> tolerance;
  bool allow_exact_matches = true;
  bool skip_nulls = false;  // Each column comes from the newest row in which it is not null.
  std::string prefix;       // For the names of `columns`.
  std::optional<std::string> matched;  // Adds a column of this name, with the matched row's index.
  std::optional<uint64_t> version;
  std::optional<std::string> tag;
  // Adds columns, as in a scan. Each outermost window of time ends at the time in `left`, and all
  // else is taken at the matched row.
  Expressions compute;
};

// What stands for a value that a bucket lacks. With any of these, no bucket is left out.
enum class Fill : uint8_t { kNull, kPrevious, kLinear };

struct ResampleOptions {
  std::string every;  // The size of a bucket, written like a granularity.
  // Names, and text such as "max(price)" or "count()". The functions are count, sum, mean, min,
  // max, std, first, last, time_weighted_mean and increase. They skip nulls.
  std::vector<std::pair<std::string, std::string>> aggregates;
  // These four choose rows as in a scan.
  std::shared_ptr<arrow::Scalar> start;
  std::shared_ptr<arrow::Scalar> end;
  Entities entities;
  std::optional<Filter> filter;
  std::optional<Fill> fill;
  std::optional<std::string> timezone;  // Default: the table's.
  std::optional<uint64_t> version;
  std::optional<std::string> tag;
};

struct CoverageOptions {
  // Index values, or times as text. Every bucket that [start, end) touches counts. Default: the
  // table's first bucket to its last.
  std::shared_ptr<arrow::Scalar> start;
  std::shared_ptr<arrow::Scalar> end;
  Entities entities;
  std::optional<std::string> every;   // The size of a bucket. Default: the granularity.
  std::optional<std::string> column;  // A null in it counts as a missing row.
};

struct MaintainOptions {
  bool retention = true;
  bool derive = true;  // After another engine's commit or a rollback.
  bool fold = true;
  bool optimize = true;
  bool expiry = true;  // By the table's history.expire.* properties.
  bool indexes = true;
  bool head = true;
};

struct UpgradeOptions {
  bool dry_run = false;
  bool compact = true;
  int64_t keep_snapshots_ms = int64_t{7} * 24 * 3600 * 1000;
  // These make the table a time series.
  std::optional<std::string> index_column;
  std::optional<std::vector<std::string>> entity_columns;
  std::optional<std::string> index_granularity;
  std::optional<std::string> sequence_column;
};

// Exactly one of the two.
struct RollbackOptions {
  std::optional<int64_t> snapshot_id;
  std::optional<uint64_t> version;
};

// Reads "90d", "15m" or "2 hours" as microseconds. Throws InputError, also for months.
int64_t ParseDurationMicros(std::string_view text);

}  // namespace intarsia
