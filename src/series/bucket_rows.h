// The last step of a resampling: from cells to the rows of its result, with the gaps filled.
#pragma once

#include <optional>
#include <vector>

#include "keys/buckets.h"
#include "scan/row_stream.h"
#include "series/summaries.h"

namespace intarsia {

// Cells in key order, as columns of one length.
struct Cells {
  ArrayPtr keys;     // The sortable bytes of each one's entity.
  ArrayPtr buckets;  // Packed CellBuckets.
  Arrays entities;
  Arrays summaries;  // For each aggregate.

  uint32_t size() const { return keys ? static_cast<uint32_t>(keys->length()) : 0; }
  Cells Take(const RowIndices& cells) const;
};

struct ResamplePlan {
  std::vector<Aggregate> aggregates;
  Buckets buckets;
  Type index_type;
  std::optional<Fill> fill;
  // The numbers of the buckets that hold `start` and the last value before `end`.
  std::optional<int64_t> first_bucket;
  std::optional<int64_t> last_bucket;

  // Whether a null of this aggregate is replaced by other buckets' values.
  bool Fills(const Aggregate& aggregate) const {
    return fill.value_or(Fill::kNull) != Fill::kNull && aggregate.function != Reduction::kCount;
  }
};

// It holds the cells whose results can still change, and those on which later results rest. The
// plan must outlive it.
class BucketRows {
 public:
  explicit BucketRows(const ResamplePlan& plan) : plan_(plan) {}

  // Call it when Next has no more rows. The cells follow those given before, and may begin with
  // more rows of the last of them. None means the end.
  void Add(std::vector<Cells> parts);
  // The entity, the index and the aggregates. There are no rows once all that are certain have been
  // given.
  RowStream::Rows Next();

 private:
  // A row of the result, by the cells of its entity at or before it, and at or after it.
  struct Place {
    uint32_t before;
    uint32_t after;
    int64_t start;
  };

  struct Column {
    CellResults results;
    // For each cell, the nearest in its entity that has a result: at or before it, and at or after.
    RowIndices valued_before;
    RowIndices valued_after;
  };

  RowIndices CellsToKeep() const;
  void MergeSplitCells();
  Column ColumnOf(size_t aggregate) const;
  uint32_t CountSettled() const;
  // False if there is no room for all of them.
  bool AddGaps(Int128 until, Place place, std::vector<Place>& places);
  std::vector<Place> NextPlaces();
  ArrayPtr ValuesAt(size_t aggregate, const std::vector<Place>& places) const;
  ArrayPtr Interpolated(const Column& column, const ArrayPtr& own,
                        const std::vector<Place>& places) const;

  const ResamplePlan& plan_;
  Cells cells_;
  std::vector<Cells> waiting_;  // They follow `cells_`.
  std::span<const CellBucket> buckets_;
  RowIndices entity_ends_;
  std::vector<Column> columns_;
  uint32_t next_cell_ = 0;  // Those before it have been given.
  size_t batch_rows_ = 1;
  uint32_t settled_ = 0;               // The results of those before it are certain.
  size_t entity_ = 0;                  // That of the next cell.
  std::optional<Int128> next_bucket_;  // Of that entity, once it has given one.
  bool is_past_cell_ = false;          // Only the buckets after the next cell are still due.
};

}  // namespace intarsia
