// A key as the ordered stream and the look-ups see it.
#pragma once

#include <optional>

#include "keys/key_order.h"
#include "scan/file_reader.h"

namespace intarsia {

struct KeyShape {
  Fields entities;
  Fields moment;  // The index, and the sequence column; either may be missing.

  explicit KeyShape(const TimeSeriesKey& key);
  // Of a table that is no time series. Its last column serves as the index, if it is an integer.
  explicit KeyShape(const Fields& key);

  Fields fields() const { return Concatenated(entities, moment); }
  SortableBytes Encode(const Runs& runs) const {
    return EncodeSortable(entities, runs.columns, std::ssize(runs.ends));
  }
  // `columns` begin with those of `moment`. With no index, every row is at 0.
  Moments MomentsOf(const Arrays& columns, int64_t rows) const;
  // The lowest and the highest index that rows with these ranges may have.
  std::pair<int64_t, int64_t> IndexSpan(const RangeLookup& ranges) const;
};

// Orders the rows of a key that another engine has repeated: the higher is the later.
int64_t RankOf(const FileReader& reader, size_t group);

// About how much memory a row of these columns of the file takes.
int64_t EstimateRowBytes(const DataFile& file, const Fields& columns);

}  // namespace intarsia
