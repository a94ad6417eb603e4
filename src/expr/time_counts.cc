#include "expr/time_counts.h"

#include "base/text.h"
#include "expr/casts.h"

namespace intarsia {

std::optional<std::string> TimeCounts::Add(const std::string& what, int64_t unit_nanos) {
  if (unit_nanos == 0 || unit_nanos == unit_nanos_) return std::nullopt;
  if (unit_nanos_ != 0) {
    return Cat(what, " is in ", DurationUnitName(unit_nanos), " and ", first_, " in ",
               DurationUnitName(unit_nanos_), ", so their counts do not mix. Convert one of them ",
               "with * or / in a column of its own, and read that");
  }
  first_ = what;
  unit_nanos_ = unit_nanos;
  return std::nullopt;
}

int64_t TimeCounts::UnitOfResult(const Type& type) const {
  return IsNumber(type) && !is_scaled_ ? unit_nanos_ : 0;
}

}  // namespace intarsia
