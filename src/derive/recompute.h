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

// The draft must outlive it.
inline Region::Planner PlannerOf(const Draft& draft) {
  return [&draft](const Predicate& bounds) { return draft.Plan(bounds); };
}

}  // namespace intarsia
