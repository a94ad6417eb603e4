// What other engines, a rollback or new definitions have left to compute.
#pragma once

#include <arrow/table.h>

#include "derive/sheets.h"
#include "derive/standing.h"

namespace intarsia {

struct Staleness {
  // `base` may still lack some of the definitions.
  Staleness(const TableStatePtr& base, const Definitions& definitions);

  Standing standing;
  Draft held;  // The state to compare with. If there is none, all columns are in doubt.
  Demand demand;
  bool has_foreign_changes = false;

  bool is_clean() const { return !has_foreign_changes && demand.whole.empty(); }
  bool IsClean(const Definition& definition) const {
    return !has_foreign_changes && !demand.whole.contains(definition.column.id);
  }
};

// Those that can be computed, and are not in doubt as a whole.
std::vector<const Definition*> ThoseToCompare(const Definitions& definitions, const Demand& demand);

std::shared_ptr<arrow::Table> DescribeDerived(const TableStatePtr& state);

}  // namespace intarsia
