// Rows in runs: values that repeat, and slices that are put together.
#pragma once

#include <span>

#include "base/arrays.h"

namespace intarsia {

// Each row of the columns stands for a run of rows. Neighbouring runs may be equal.
struct Runs {
  Arrays columns;
  RowIndices ends;

  uint32_t begin(size_t run) const { return run == 0 ? 0 : ends[run - 1]; }
  uint32_t rows() const { return ends.empty() ? 0 : ends.back(); }

  // The run of each row.
  RowIndices RunOfEachRow() const;
  // The runs that these rows form, in this order.
  Runs Take(std::span<const uint32_t> rows) const;
  // The same for the rows in [begin, end), of which there is at least one.
  Runs Slice(uint32_t begin, uint32_t end) const;
  // A column with a value for each row.
  ArrayPtr Expand(size_t column) const;
};

// Each value is a run of one row.
Runs RunsOfOne(ArrayPtr values);

// The longest runs in which none of the parts changes. Each of them has one column, for `rows`.
Runs CommonRuns(const std::vector<Runs>& parts, uint32_t rows);

// Rows of one of several arrays.
struct Piece {
  uint32_t source;
  uint32_t begin;
  uint32_t end;
};

// Adds a piece, or extends the last one.
void AddPiece(std::vector<Piece>& pieces, Piece piece);

// The pieces, one after another. There is at least one, and the sources are in stored form.
ArrayPtr JoinPieces(std::span<const arrow::Array* const> sources, std::span<const Piece> pieces);

}  // namespace intarsia
