// The source values that the key join found a place for, filed by the target's unit.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <functional>
#include "base/spill.h"

namespace intarsia {

// New values for some rows of one unit, which is a row group.
struct CellEdits {
  RowIndices rows;  // Ascending.
  Arrays values;    // One array for each assigned column, in step with `rows`.

  // The edits of these rows, which must have some. They are ascending too.
  CellEdits Only(const RowIndices& some) const;
};

// Gives the edits of each row group of a file, to any thread.
using CellSource = std::function<std::optional<CellEdits>(size_t group)>;

// Any thread may add, and afterwards any may take.
class Matches {
 public:
  // If the source fitted in memory, its values stay where they are. Else they go to scratch space.
  explicit Matches(bool spill) : spill_(spill ? std::make_unique<Spill>() : nullptr) {}

  void Add(int64_t unit, RowIndices rows, const Arrays& source, RowIndices source_rows);

  // Ascending.
  std::vector<int64_t> Units() const;
  std::optional<CellEdits> Take(int64_t unit) const;

 private:
  struct Piece {
    RowIndices rows;
    RowIndices source_rows;
  };

  std::mutex mutex_;
  std::unique_ptr<Spill> spill_;
  Arrays source_;
  std::map<int64_t, Piece> pieces_;  // Empty ones, when spilling.
};

}  // namespace intarsia
