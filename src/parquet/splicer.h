// Rewriting a Parquet file without decoding what does not change.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "parquet/assembler.h"
#include "parquet/extension.h"

namespace intarsia {

// A column of the new file.
struct SpliceColumn {
  enum class Use : uint8_t {
    kKept,      // Changes only where rows are dropped.
    kEdited,    // Changes in the groups whose cells do.
    kReplaced,  // Changes in every group.
  };

  Field field;                   // Of a column that is never encoded, only the name is used.
  std::optional<size_t> source;  // Its column in the old file. With none, it is kReplaced.
  Use use = Use::kKept;
  // What the old column holds, if `field` is that under other ids. It then gets no metrics.
  std::optional<Field> source_field;
};

// What happens to one row group.
struct GroupChange {
  enum class Kind : uint8_t { kNone, kCells, kSomeRowsDropped, kAllRowsDropped };

  Kind kind = Kind::kNone;
  // The new values of a column, for the rows that stay. It can be asked for any kind but the last,
  // and from several threads.
  std::function<ArrayPtr(const Field&)> values;
};

struct SplicePlan {
  std::vector<SpliceColumn> columns;
  bool may_drop_rows = false;
  // Asked once for each row group, from several threads.
  std::function<GroupChange(size_t group)> change;
  // The old file's, by ascending id. They stand for the columns that stay as they are.
  std::vector<ColumnMetrics> metrics;
  EncodeOptions encoding;
  // Asked once, after the last row group, with the rows that were written.
  std::function<FooterExtras(int64_t rows)> extras;
};

// Writes `target` as a copy of `source` in which the planned columns are new or changed. All other
// column chunks are copied as bytes. A changed column that the old file lays out differently from
// how we would (it was widened, say) is encoded in every row group.
//
// If no row stays, the result has none, and `target` is not a Parquet file.
//
// If `target` already begins with the body that BodyOf gives, `body_bytes` is its size.
AssembledFile Splice(const ParquetFilePtr& source, const SplicePlan& plan, OutputFile& target,
                     int64_t body_bytes = 0);

// Nothing if the file should not be extended, as when rows or columns are dropped.
std::optional<Body> BodyOf(const ParquetFilePtr& source, const SplicePlan& plan);

}  // namespace intarsia
