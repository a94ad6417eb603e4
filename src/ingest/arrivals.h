// The rows of one flush as columns, with one row left for each bucket.
#pragma once

#include <optional>

#include "ingest/intake.h"
#include "keys/buckets.h"

namespace intarsia {

// A *winner* is the row that stands for all those of its bucket. Winners are numbered in the order
// in which their buckets first came.
struct Arrivals {
  Fields fields;                          // Those that any row gives, in the order of the schema.
  Arrays columns;                         // Of the winners.
  std::vector<std::vector<bool>> absent;  // For each column; empty if every winner gives it.
  int64_t given_rows;
  // Whether it has replaced a row at another index, and so keeps nothing of a stored one.
  std::vector<bool> is_whole;
  Fields key;
  std::optional<Buckets> buckets;  // If the table has a granularity.

  Arrivals(const TableState& target, const Parts& parts, Duplicates duplicates);

  int64_t size() const { return columns.empty() ? 0 : columns[0]->length(); }
  bool IsAbsent(size_t column, uint32_t winner) const {
    return !absent[column].empty() && absent[column][winner];
  }
  uint32_t WinnerOf(uint32_t row) const {
    return winner_of_row_.empty() ? row : winner_of_row_[row];
  }
  const ArrayPtr& ColumnOf(const Field& field) const;
  // With the start of the bucket for the index.
  Arrays KeysOf(const RowIndices& winners) const;

 private:
  void Gather(const Schema& schema, const Parts& parts);
  Arrays KeyColumns() const;
  Arrays InBuckets(Arrays keys) const;
  bool RiseForEachEntity() const;
  void KeepOneForEachBucket(uint32_t count, Duplicates duplicates);

  std::vector<uint32_t> winner_of_row_;  // For each given row; empty if all are winners.
};

}  // namespace intarsia
