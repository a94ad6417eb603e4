// Expressions see durations as counts, and counts of two units do not add up or compare.
#pragma once

#include <optional>
#include <string>

#include "iceberg/types.h"

namespace intarsia {

// The lengths of time that one expression counts.
class TimeCounts {
 public:
  // `what` names it in a message. A unit of 0 stands for a value that is no time. Returns the
  // problem and its remedy, if an earlier count has another unit.
  std::optional<std::string> Add(const std::string& what, int64_t unit_nanos);
  // After a product or a quotient, only the user knows the unit.
  void Scale() { is_scaled_ = true; }
  // The unit that a result of this type passes on to the expressions that read it, or 0.
  int64_t UnitOfResult(const Type& type) const;

 private:
  std::string first_;
  int64_t unit_nanos_ = 0;
  bool is_scaled_ = false;
};

}  // namespace intarsia
