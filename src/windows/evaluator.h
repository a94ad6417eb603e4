// Computing expressions for some rows of a block.
#pragma once

#include <functional>

#include "series/ordered_rows.h"
#include "windows/sliding.h"

namespace intarsia {

// The time of a label, at which the outermost windows of time end.
struct LabelTime {
  uint32_t entity;  // Its run in the block, or kNoRow if it has none there.
  int64_t index;    // Rounded down,
  int64_t beyond;   // by so many nanoseconds.
};

// The rows to compute: [begin, end), or else those of a list that never falls.
struct Targets {
  uint32_t begin = 0;
  uint32_t end = 0;
  RowIndices rows;
  // If there are any, one for each of `rows`, which are then their matches, or kNoRow.
  std::vector<LabelTime> labels;
  bool leaves_present_out = false;  // For the labels' windows.

  uint32_t size() const { return rows.empty() ? end - begin : static_cast<uint32_t>(rows.size()); }
  uint32_t operator[](size_t i) const {
    return rows.empty() ? begin + static_cast<uint32_t>(i) : rows[i];
  }
  Targets Only(const RowIndices& places) const;
  ArrayPtr In(const ArrayPtr& column) const;
};

// An expression or a function has no value for some row.
class RowFailure : public SchemaMismatchError {
  using SchemaMismatchError::SchemaMismatchError;
};

// Each target's window among the rows.
Frames FramesOf(const Window& window, const OrderedRows& rows, const Targets& targets);

class Evaluator {
 public:
  // `rows` may be null if there are no windows. `column_of` gives all rows of a column by its id.
  Evaluator(const OrderedRows* rows, std::function<ArrayPtr(int id)> column_of)
      : rows_(rows), column_of_(std::move(column_of)) {}

  // Nothing is computed that the targets do not need, so only their own faults count. Throws
  // RowFailure, which has the column's `name` and what `describe` says of the target at that place.
  ArrayPtr Compute(const std::string& name, const Term& term, const Targets& targets,
                   const std::function<std::string(uint32_t place)>& describe) const;

 private:
  ArrayPtr Evaluate(const Term& term, const Targets& targets) const;
  ArrayPtr Choose(const Term& term, const Targets& targets) const;
  ArrayPtr OverWindow(const Term& term, const Targets& targets) const;

  const OrderedRows* rows_;
  std::function<ArrayPtr(int id)> column_of_;
};

// As in "the row device='a', ts=2024-01-01 00:00:00Z".
std::string DescribeRow(const KeyShape& shape, const OrderedRows& rows, uint32_t row);

}  // namespace intarsia
