// Writing rows as Parquet files of one partition.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "commit/staged_files.h"
#include "iceberg/metrics.h"
#include "keys/key_summary.h"
#include "parquet/assembler.h"

namespace intarsia {

struct WriteSettings {
  // From the table's write.* properties; `options` come before them.
  explicit WriteSettings(const TableState& state, const AppendOptions& options = {});

  EncodeOptions encoding;
  MetricsPolicy metrics;
  int64_t file_size_bytes;
  int64_t group_rows;
  std::optional<int64_t> group_size_bytes;
  std::optional<KeySummaries> summaries;
  std::string suffix = ".parquet";  // Of data files.
};

// Completes `file` from what was assembled at its path.
DataFilePtr DescribeFile(DataFile file, AssembledFile assembled, const MetricsPolicy& policy);

// A wide table keeps thousands of rows in a group, or its footer would outweigh its chunks.
int64_t MinRowsPerGroup(size_t columns);

// Columns whose values are computed, or gathered for that, while the others are encoded.
struct LateColumns {
  Fields fields;
  // Gives them for so many more of the rows. One thread asks at a time, and it may be any.
  std::function<Arrays(uint32_t rows)> next;
};

class FileWriter {
 public:
  // Every file is like `model` in content, spec, partition and order.
  FileWriter(const TableState& state, StagedFiles& staged, const WriteSettings& settings,
             Fields fields, DataFile model, std::vector<SortedColumn> sorting = {});

  // Writes these rows of the columns, in this order, and starts a new file when one is full.
  void Write(const Arrays& columns, std::span<const uint32_t> rows, const LateColumns& late = {});
  DataFiles Finish();

 private:
  struct Group {
    std::vector<ColumnChunks> chunks;
    FilledBuckets filled;
  };

  Group EncodeGroup(const Arrays& columns, std::span<const uint32_t> rows,
                    const LateColumns& late) const;
  int64_t RowsPerGroup(const Arrays& columns) const;
  void AddGroup(const Group& group);
  void FinishFile();

  StagedFiles& staged_;
  const WriteSettings& settings_;
  Fields fields_;
  DataFile model_;
  std::vector<SortedColumn> sorting_;
  std::string folder_;
  StagedFiles::NewFile file_;
  std::optional<FileAssembler> assembler_;
  std::vector<FilledBuckets> filled_;
  DataFiles finished_;
};

}  // namespace intarsia
