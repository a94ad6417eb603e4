// The source values that the key join found a place for, filed by the target's unit.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <concepts>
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
struct CellSource {
  using Whole = std::function<std::optional<CellEdits>(size_t group)>;

  CellSource() = default;
  template <typename Function>
    requires(!std::same_as<Function, CellSource>)
  CellSource(Function function)
      : whole(std::move(function)) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return whole != nullptr; }
  std::optional<CellEdits> operator()(size_t group) const { return whole(group); }

  Whole whole;
  // Set only if the values of some group are too large to hold. It gives the edits among
  // `piece_rows` rows, from a multiple of that on.
  std::function<std::optional<CellEdits>(size_t group, int64_t first_row)> piece;
  int64_t piece_rows = 0;
};

// Any thread may add, and afterwards any may take.
class Matches {
 public:
  // If the source fitted in memory, its values stay where they are. Else they go to scratch space.
  // `row_bytes` is the usual size of one row's values.
  Matches(bool spill, int64_t row_bytes);

  // `rows` are ascending, and not empty.
  void Add(int64_t unit, RowIndices rows, const Arrays& source, RowIndices source_rows);

  // Frees the memory of the values. Nobody may add or take meanwhile.
  void MoveToScratch();

  // Ascending.
  std::vector<int64_t> Units() const;
  std::optional<CellEdits> Take(int64_t unit) const;

  // Whether the unit's values should be taken in pieces, as for CellSource.
  bool IsLarge(int64_t unit) const;
  int64_t piece_rows() const { return piece_rows_; }
  std::optional<CellEdits> TakePiece(int64_t unit, int64_t first_row) const;

 private:
  struct Piece {
    int64_t bucket = 0;  // When spilling, in place of the rows.
    RowIndices rows;
    RowIndices source_rows;
  };
  struct Unit {
    int64_t rows = 0;
    std::map<int64_t, Piece> pieces;  // By their first row.
  };

  void AddPiece(int64_t unit, RowIndices rows, const Arrays& source, RowIndices source_rows);
  void Store(Piece piece, const Arrays& source);
  CellEdits Read(int64_t first_row, const Piece& piece) const;

  const int64_t piece_rows_;
  std::mutex mutex_;
  std::unique_ptr<Spill> spill_;
  int64_t buckets_ = 0;
  Arrays source_;
  std::map<int64_t, Unit> units_;
};

}  // namespace intarsia
