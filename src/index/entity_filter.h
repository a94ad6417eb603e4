// The entities that a query asks for.
#pragma once

#include <unordered_set>
#include <vector>
#include "catalog/table_state.h"
#include "iceberg/predicate.h"

namespace intarsia {

class EntityFilter {
 public:
  // With no list, it picks every entity. Throws SchemaMismatchError for a name that is no entity
  // column, or a value that does not fit.
  EntityFilter(const TimeSeriesKey& key, const std::optional<std::vector<Constants>>& choices);

  bool Picks(const Values& entity) const;
  const Predicate& predicate() const { return predicate_; }
  // The choices that give every entity column; nothing unless that is all of them.
  std::optional<std::vector<Values>> Named() const;

 private:
  std::optional<std::vector<Values>> choices_;  // Null where a choice leaves a column open.
  // The same, by the columns that they give.
  std::map<std::vector<bool>, std::unordered_set<std::string>> identities_;
  Predicate predicate_;
};

// A caller's constant as a value of the index. Text with no offset is in the table's time zone.
// A finer time is rounded up, which keeps the rows of a half-open range.
int64_t IndexValueOf(const std::shared_ptr<arrow::Scalar>& constant, const TimeSeriesKey& key);

}  // namespace intarsia
