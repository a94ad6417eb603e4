// Turning a column's cells into values.
#pragma once

#include <string>

#include "base/arrays.h"
#include "input/cells.h"
#include "input/local_times.h"
#include "intarsia/read_file.h"

namespace intarsia::input {

// How one column of one file is to be read.
struct ColumnPlan {
  std::string name;
  ArrowType type;
  bool required = false;
  bool is_key = false;
  char decimal = '.';
  DateOrder date_order = DateOrder::kDayMonthYear;
};

// The keys of a row of the block, as one text.
using SeriesOf = std::function<std::string(int64_t row)>;

// Takes the blocks of one column in order.
class CellParser {
 public:
  CellParser(ColumnPlan plan, const ReadFileOptions& options)
      : plan_(std::move(plan)), local_times_(options) {}

  const ColumnPlan& plan() const { return plan_; }

  // The cells as the planned type, or as one that converts to it without loss. Throws Unreadable.
  ArrayPtr Parse(const Cells& cells, const SeriesOf& series = {});
  // For a column of Parquet: times with no zone are put in one, as those in text are.
  ArrayPtr Adapt(const ArrayPtr& values, int64_t first_row, const SeriesOf& series);

 private:
  ArrayPtr InZone(const ArrayPtr& values, const SeriesOf& series,
                  const std::function<std::string(int64_t row)>& place);

  ColumnPlan plan_;
  LocalTimes local_times_;
};

}  // namespace intarsia::input
