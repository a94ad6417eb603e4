// Reading a table.
#pragma once

#include <arrow/compute/expression.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace intarsia {

// SQL-like text, or an Arrow expression. The text has comparisons of a column with a constant,
// IN, BETWEEN, IS [NOT] NULL, IS [NOT] NAN, LIKE 'prefix%', AND, OR, NOT, TRUE, FALSE, "quoted"
// names and SQL's null logic. A time with no offset is in UTC.
using Filter = std::variant<std::string, arrow::compute::Expression>;

// Arrow follows an expression on the stack. Throws QueryError if that many levels are too many.
void CheckFilterDepth(int64_t depth);

// Column names and their constants.
using Constants = std::map<std::string, std::shared_ptr<arrow::Scalar>>;

// Each item gives some or all entity columns. With no list, every entity is meant.
using Entities = std::optional<std::vector<Constants>>;

// Names, and text such as "rolling_mean(temp, '24h')". docs/derived-columns.md has the language.
using Expressions = std::vector<std::pair<std::string, std::string>>;

enum class RowOrder : uint8_t {
  kAny,
  kKey,  // By entity, then index, then sequence.
};

struct ScanOptions {
  std::optional<std::vector<std::string>> columns;  // Default: all, in schema order.
  std::optional<Filter> filter;
  // At most one of these four picks an earlier state, with the schema that it had.
  std::optional<uint64_t> version;
  std::optional<int64_t> snapshot_id;
  std::optional<std::string> tag;
  std::optional<int64_t> as_of_ms;
  std::optional<int64_t> limit;
  // Adds columns. Their windows see all rows, whatever the filter. `columns` may say where they go.
  Expressions compute;
  // The rest is for a time series.
  RowOrder order = RowOrder::kAny;
  Entities entities;
  // The rows in [start, end). They are index values, or times as text.
  std::shared_ptr<arrow::Scalar> start;
  std::shared_ptr<arrow::Scalar> end;
};

// A data file that a scan would read.
struct ScanFile {
  std::string path;
  int64_t row_count = 0;  // Before deletes.
  int64_t size_bytes = 0;
  std::vector<std::string> delete_files;
  std::vector<std::string> patch_files;
};

// An immutable query on one state of a table; it can be run any number of times, from any thread.
// Rows come in no promised order, unless one was asked for.
class Scan {
 public:
  struct Impl;
  explicit Scan(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<arrow::Schema> schema() const;

  // Streams in bounded memory. RethrowCause turns a status of the reader into the exception.
  std::shared_ptr<arrow::RecordBatchReader> ToReader() const;
  std::shared_ptr<arrow::Table> ToTable() const;
  // With no filter and no deletes, reads metadata alone.
  int64_t Count() const;
  // The files that survive pruning.
  std::vector<ScanFile> Files() const;

  // The same scan, with other columns (default: all) and another filter.
  Scan Select(const std::optional<std::vector<std::string>>& columns,
              const std::optional<Filter>& filter) const;
  // The same, but a row must also meet the filters that this scan has. A limit counts afterwards.
  Scan Narrow(const std::vector<std::string>& columns, const std::optional<Filter>& filter) const;

 private:
  std::shared_ptr<const Impl> impl_;
};

}  // namespace intarsia
