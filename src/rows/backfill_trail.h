// Filling a file that a rival has made out of those which a backfill began with.
#pragma once

#include "edit/trace.h"
#include "rows/function_caller.h"

namespace intarsia {

// Three earlier states of each row decide. The start says whether the row is to be filled, and
// which of its cells a rival has set. The last attempt's input says whether its output still holds.
class TrailFollower {
 public:
  // Throws ConflictError if the rows cannot be told apart.
  TrailFollower(const Task& task, const FileReader& reader, const Signature& signature,
                const BoundFilter& filter);

  // Calls the function only for the rows whose inputs have changed.
  std::optional<CellEdits> Fill(size_t group, FunctionCaller& caller) const;

 private:
  const FileReader& reader_;
  const Signature& signature_;
  CellSource start_;   // The assigned columns, of the rows that the filter chose.
  CellSource input_;   // The assigned columns, those that are read, and whether the row failed.
  CellSource output_;  // The assigned columns.
};

}  // namespace intarsia
