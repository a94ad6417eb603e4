// The one rule against rivals: a cell that an edit sets must still have the value that it had when
// the edit began. It compares values and not history, which may have expired.
#pragma once

#include <functional>
#include <string>

#include "scan/locate.h"

namespace intarsia {

struct CellGuard {
  Fields key;
  Fields assigned;
  std::function<ConflictError(const std::string& cause)> conflict;

  // For a join with a later version: the key of each row, its values in `cells`, and last the
  // values that the assigned columns have in `reader`.
  Arrays WithOldValues(const FileReader& reader, size_t group, const CellEdits& cells) const;

  // Throws unless each of `rows` has the values that the join has brought to it. A row that it has
  // brought none to has come since, so it must have none.
  void Check(const FileReader& reader, size_t group, const std::optional<CellEdits>& joined,
             const RowIndices& rows) const;
};

}  // namespace intarsia
