// Rows as a collector gives them to a Writer, and as it gets them back if they are refused.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace intarsia {

// One row, by the names of its fields. Its numbers have no width of their own: they are rounded for
// a column of floats, and make a new column one of doubles.
struct Row {
  // A null pointer stands for a value that has no Arrow type, so the row is refused.
  std::vector<std::pair<std::string, std::shared_ptr<arrow::Scalar>>> fields;
  std::shared_ptr<const void> origin;  // The caller's own, such as the message that it came from.
};

struct GivenRows {
  std::vector<Row> rows;
  std::vector<std::shared_ptr<arrow::RecordBatch>> batches;
};

}  // namespace intarsia
