// What a source's keys have in common, to skip the files and row groups that hold none of them.
#pragma once

#include <set>
#include <vector>

#include "iceberg/predicate.h"
#include "keys/key_table.h"

namespace intarsia {

class KeyBounds {
 public:
  explicit KeyBounds(const KeyCodec& codec) : codec_(codec), columns_(codec.fields().size()) {}

  void Add(const KeyTable& keys);

  // True of every key that was added. Its size is bounded, however many there were.
  Predicate ToPredicate() const;

 private:
  struct Column {
    Value min;
    Value max;
    std::set<Value> distinct;  // Given up once it is full.

    bool is_full() const { return distinct.size() > 1000; }
    void Add(const Value& value);
  };

  const KeyCodec& codec_;
  std::vector<Column> columns_;
};

}  // namespace intarsia
