// Finding what the rows of one file were in an earlier state of the table.
#pragma once

#include <functional>

#include "scan/file_reader.h"
#include "scan/locate.h"

namespace intarsia {

// True of every key that the file may hold.
Predicate KeyBoundsOf(const TableState& state, const FileVersion& version, const Fields& key);

// Gives at least one value for each of some live rows of a row group of the old file `file`.
using OldCells = std::function<CellEdits(const FileReader& reader, size_t file, size_t group)>;

struct Traced {
  CellSource cells;  // By the row groups and live rows of the new file. It is never empty.
  // A key that several rows have, or that has a null. Such a row may have been missed or mistaken.
  std::optional<Values> doubtful_key;
};

// Brings the cells of the old files to the rows of `now` that have their keys. A file that was only
// spliced, patched or given deletes needs no join. The reader and the loader must outlive the
// result.
Traced TraceRows(const FileVersions& olds, const FileReader& now, const Fields& key,
                 DeleteLoader& deletes, const OldCells& read);

// The live rows of a group, with these columns.
CellEdits LiveCells(const FileReader& reader, size_t group, const Fields& fields);

}  // namespace intarsia
