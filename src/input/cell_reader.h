// A text file as blocks of cells, whatever its format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "input/cells.h"

namespace intarsia::input {

class CellReader {
 public:
  virtual ~CellReader() = default;

  // Moves to the next block, and returns its number of rows: 0 at the end. Throws Unreadable.
  virtual size_t Next() = 0;

  // A name may be empty. In JSON, later blocks may add names.
  virtual const std::vector<std::string>& names() const = 0;

  // Valid until the next block. Threads may ask for columns at the same time.
  virtual Cells Column(size_t column) const = 0;
  // Whether it is known, at no cost, that no row of the block gives the column a value.
  virtual bool IsEmpty(size_t /*column*/) const { return false; }
  // The first row so far that does not even give a null for the column, or 0.
  virtual int64_t FirstLineWithout(size_t /*column*/) const { return 0; }
};

// Bounds the cells of a block, which empty lines or absent keys would otherwise multiply.
inline constexpr size_t kMaxBlockCells = size_t{4} << 20;

}  // namespace intarsia::input
