// Some entities of a table, to tell which files, row groups and runs may be theirs.
#pragma once

#include <functional>
#include <vector>

#include "series/key_shape.h"

namespace intarsia {

// They are numbered in key order.
class EntitySet {
 public:
  // `columns` and their `keys` have repeats, which `order` has put together.
  EntitySet(KeyShape shape, const Arrays& columns, const arrow::LargeBinaryArray& keys,
            const KeyOrder& order);

  const Arrays& columns() const { return columns_; }
  // The number of each run's entity, or ByteDictionary::kAbsent.
  RowIndices Find(const arrow::LargeBinaryArray& keys) const;
  // False only if no entity that rows with these ranges may have passes the test.
  bool MayHave(const RangeLookup& ranges, const std::function<bool(uint32_t entity)>& test) const;

 private:
  KeyShape shape_;
  Arrays columns_;
  ByteDictionary numbers_;
  std::vector<Values> values_;  // Empty if there are too many to go through.
};

}  // namespace intarsia
