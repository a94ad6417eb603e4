// Finding the newest row at or before given keys, from the side of those keys.
#pragma once

#include <vector>

#include "scan/time_travel.h"
#include "series/key_shape.h"

namespace intarsia {

// What is asked for: each *label* is an entity and a moment. They hold no nulls.
struct Labels {
  Arrays entities;
  std::vector<int64_t> index;
  std::vector<int64_t> sequence;  // If it is empty, a label comes after every row at its index.

  Labels Take(const RowIndices& rows) const;
};

struct FoundRow {
  Moment moment;
  int64_t rank = -1;
  uint32_t group = 0;  // Among all the row groups that the search has read.
  uint32_t row = kNoRow;

  bool exists() const { return row != kNoRow; }
};

// Columns of the rows that were found, with each of those rows once.
struct Fetched {
  Arrays columns;
  RowIndices row_of_label;  // kNoRow for a label that found none.
};

// One search. It reads only the keys of the row groups that could still improve on an answer,
// newest first, and needs no file to be in order. The loader must outlive it.
class Lookup {
 public:
  // Only rows that meet the filter count. A row that is more than `max_age` older than its label
  // may be missed.
  Lookup(DeleteLoader& deletes, const TableView& view, const KeyShape& shape, const Labels& labels,
         const BoundFilter& filter, std::optional<int64_t> max_age);

  // For each label. Of rows with the same key, the later one is found. Clear those that do not
  // count.
  std::vector<FoundRow>& found() { return found_; }
  // The labels at or before which a key that several rows have was met, ascending.
  const RowIndices& tied() const { return tied_; }

  Fetched Fetch(const Fields& columns) const;

 private:
  class Search;

  DeleteLoader& deletes_;
  FileVersions versions_;
  std::vector<std::pair<size_t, size_t>> groups_;  // Their files, and their places in those.
  std::vector<FoundRow> found_;
  RowIndices tied_;
};

}  // namespace intarsia
