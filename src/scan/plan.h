// Finding the files that a snapshot's rows lie in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/table_state.h"
#include "iceberg/predicate.h"

namespace intarsia {

// A data file with the delete files that apply to it. Whoever changes its rows relies on all of it
// being the same at the commit.
struct FileVersion {
  DataFilePtr data;
  DataFiles deletes;

  // Equal for equal versions, whichever snapshot they were found in.
  std::string Identity() const;
  // If metadata alone gives it.
  std::optional<int64_t> LiveRowCount() const;
};
using FileVersions = std::vector<FileVersion>;

// The data file that all of a position delete file's rows name, if it says so.
std::optional<std::string> ReferencedFile(const DataFile& deletes);

RangeLookup RangesOf(const TableState& state, const DataFile& file);

// The versions that may hold a matching row: in a time series by their first index value, else
// oldest first.
FileVersions PlanFiles(const TableState& state, const std::optional<Snapshot>& snapshot,
                       const Predicate& predicate = {});

// Every data and delete file of the snapshot.
DataFiles LiveFiles(const TableState& state, const std::optional<Snapshot>& snapshot);

}  // namespace intarsia
