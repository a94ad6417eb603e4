// What a flush does to one version of the table: which of its rows are new, and which meet a stored
// one.
#pragma once

#include "edit/file_edit.h"
#include "ingest/arrivals.h"

namespace intarsia {

// Its lists of winners ascend.
struct Placement {
  RowIndices not_inserted;  // All others become new rows.
  RowIndices taken;         // The table has a row in their bucket.
  RowIndices incomplete;    // They would be inserted, but lack a required column.
  RowEdits edits;           // Of the stored rows that are replaced.
};

// `arrivals` must outlive the result.
Placement Place(const Arrivals& arrivals, const TableStatePtr& base, const TableState& target,
                Duplicates duplicates);

// The columns that a row may set in a stored one.
Fields SettableColumns(const Arrivals& arrivals, const TableState& target);

// All winners but `except`, with the defaults of the fields that they leave out.
Source SourceOfWinners(const Arrivals& arrivals, const RowIndices& except);

}  // namespace intarsia
