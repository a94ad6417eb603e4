// Which rows of a time series a call reads.
#pragma once

#include <memory>
#include <optional>

#include "index/entity_filter.h"
#include "scan/time_travel.h"
#include "series/ordered_rows.h"
#include "series/region.h"

namespace intarsia {

// A state of a time series, some of its entities, and a range of its index.
struct SeriesQuery {
  // The options' columns, filter, order and limit play no part. `timezone` replaces the table's.
  SeriesQuery(TableStatePtr state, const ScanOptions& options,
              const std::optional<std::string>& timezone = std::nullopt);

  TableStatePtr state;
  TableView view;
  TimeSeriesKey key;
  std::optional<EntityFilter> entities;
  std::optional<int64_t> start;
  std::optional<int64_t> end;

  // Throws SchemaMismatchError if the first append is still to come.
  void RequireSchema() const;
  // The conditions for a BoundFilter that keep the rows in [start, end).
  std::vector<arrow::compute::Expression> InRange() const;
  // The files that may hold such rows of these entities.
  FileVersions Plan(const BoundFilter& filter) const;
};

// What is read of each row group.
struct GroupReading {
  KeyShape shape;
  Fields columns;  // Beside the moment's.
  std::shared_ptr<const BoundFilter> filter;
  std::optional<EntityFilter> entities;
  bool skips_null_keys = false;
  // If it is set, it gives the `columns` of all live rows. No row may then be left out.
  std::function<Arrays(const FileReader&, size_t group)> read_live_rows;
  const Region* region = nullptr;  // Only the rows inside it count.
  // If it is set, it gives more columns to follow the others, for all rows of a row group.
  std::function<Arrays(const FileReader&, size_t group)> annotate;

  bool MayMatch(const RangeLookup& ranges) const;
  // The columns that are read whether or not a row matches, and the others if all rows do.
  Fields FieldsToFetch(const FileReader& reader, size_t group) const;
  // Nothing if no row matches.
  std::optional<OrderedRows> Read(const FileReader& reader, size_t group) const;
};

// The rows of the runs, or of `rows` among them, whose key has no null. Nothing stands for all.
std::optional<RowIndices> WithWholeKeys(const Runs& entities, const Arrays& moment,
                                        std::optional<RowIndices> rows);

}  // namespace intarsia
