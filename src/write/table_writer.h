// Writing rows as a table's data files: sorted, partitioned, and in bounded memory.
#pragma once

#include <cstdint>
#include <vector>

#include "write/file_writer.h"

namespace intarsia {

// The files of as many rows as were sorted together.
struct Run {
  DataFiles files;
  // False only if no two of its rows share a time-series bucket.
  bool may_repeat_keys = true;
};

class TableWriter {
 public:
  // Rows have the schema's columns and then `extra_fields`.
  TableWriter(const TableState& state, StagedFiles& staged, const WriteSettings& settings,
              int64_t run_bytes, const Fields& extra_fields = {});

  void Add(Arrays columns);
  std::vector<Run> Finish();

 private:
  void WriteRun();
  RowIndices SortTimeSeries(const Arrays& columns, Run& run) const;
  RowIndices SortByOrder(const Arrays& columns) const;

  const TableState& state_;
  StagedFiles& staged_;
  const WriteSettings& settings_;
  const int64_t run_bytes_;
  Fields fields_;
  SortOrder order_;
  std::vector<Arrays> buffered_;
  int64_t buffered_bytes_ = 0;
  std::vector<Run> runs_;
};

}  // namespace intarsia
