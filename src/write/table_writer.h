// Writing rows as a table's data files: sorted, partitioned, and in bounded memory.
#pragma once

#include <cstdint>
#include <vector>

#include <functional>
#include <map>
#include <string>
#include "keys/key_sort.h"
#include "write/file_writer.h"
#include "write/partitioner.h"

namespace intarsia {

class Filler;

// The files of as many rows as were sorted together.
struct Run {
  DataFiles files;
  // False only if no two of its rows share a time-series bucket.
  bool may_repeat_keys = true;
  bool is_filled = false;
  Arrays newest_rows;  // Each entity's, of a time series; none if they are too many to hold.
};

DataFiles FilesOf(const std::vector<Run>& runs);

class TableWriter {
 public:
  // Rows have the schema's columns and then `extra_fields`.
  TableWriter(const TableState& state, StagedFiles& staged, const WriteSettings& settings,
              int64_t run_bytes, const Fields& extra_fields = {});

  void Add(Arrays columns);
  // Writes the rows so far and leaves their files open. All rows to come must sort after them.
  void Continue() { WriteRun(/*continues=*/true); }
  // From now on, the rows come in the table's order, and are not sorted again.
  void ExpectSortedRows() { are_sorted_ = true; }
  // Makes what computes a run's derived columns, which must neither sort nor partition.
  using Fill = std::function<std::unique_ptr<Filler>(
      const Arrays& columns, const SortedKeys& sorted, const std::vector<Run>& earlier)>;
  void SetFill(Fill fill) { fill_ = std::move(fill); }
  // Counts so many more bytes for each row to come, which its derived columns will take.
  void ExpectFilledBytes(int64_t row_bytes) { filled_row_bytes_ = row_bytes; }
  std::vector<Run> Finish();

 private:
  void WriteRun(bool continues);
  void WriteRows(Arrays columns, bool continues, Run& run);
  DataFiles WritePartitions(const Arrays& columns, const std::vector<PartitionRows>& partitions,
                            const LateColumns& late, bool continues);

  const TableState& state_;
  StagedFiles& staged_;
  const WriteSettings& settings_;
  const int64_t run_bytes_;
  Fields fields_;
  SortOrder order_;
  bool are_sorted_ = false;
  Fill fill_;
  int64_t filled_row_bytes_ = 0;
  std::vector<Arrays> buffered_;
  int64_t buffered_bytes_ = 0;
  int64_t newest_bytes_ = 0;
  std::vector<Run> runs_;
  std::map<std::string, FileWriter> open_;  // By partition.
};

}  // namespace intarsia
