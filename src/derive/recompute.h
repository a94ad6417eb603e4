// Reading the rows that marks reach, and computing the cells among them that are in doubt.
#pragma once

#include <memory>

#include "derive/sheets.h"

namespace intarsia {

// The loader's state has the definitions. Throws RowFailure. The other arguments must outlive the
// result.
std::unique_ptr<SheetRepair> Recompute(const Definitions& definitions, const Draft& draft,
                                       const Marks& marks, const Demand& demand,
                                       DeleteLoader& deletes);

// Fills the derived columns of rows that are about to be written, unless the draft has rows that
// would rest on them. `columns` are the schema's, and `order` is likely to be the key's.
bool FillNewRows(const Definitions& definitions, const Draft& draft, Demand demand,
                 const RowIndices& order, DeleteLoader& deletes, Arrays& columns);

}  // namespace intarsia
