// Cells that were computed in key order, filed by the row groups that they belong to.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "keys/matches.h"
#include "scan/plan.h"

namespace intarsia {

// Any thread may add, and afterwards any may take. A *place* names a row of a *unit*, which is a
// row group.
class RepairedCells {
 public:
  struct File {
    FileVersion version;
    Fields assigned;  // The columns in which any of its cells differs.
    CellSource cells;
  };

  explicit RepairedCells(Fields columns) : columns_(std::move(columns)) {}

  // Adds a unit, and returns the places of its rows.
  ArrayPtr AddUnit(const FileVersion& version, size_t group, int64_t rows);
  // For each column: its values in the rows at these places, and the ascending ones that differ.
  void Add(const arrow::Array& places, const Arrays& values,
           const std::vector<RowIndices>& differing);

  // They are of use for as long as this lives.
  std::vector<File> Files() const;

 private:
  struct Unit {
    FileVersion version;
    size_t group = 0;
    int64_t rows = 0;
    std::vector<size_t> batches;  // Each has the values, and last their rows.
    std::set<size_t> columns;
  };

  CellEdits Take(const Unit& unit, const std::set<size_t>& columns) const;

  const Fields columns_;
  std::mutex mutex_;
  std::deque<Unit> units_;
  KeptBatches batches_;
};

}  // namespace intarsia
