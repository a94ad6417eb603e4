// What Iceberg's types cannot say, kept in properties: the size of a list, and the unit of a long
// that is a duration.
#pragma once

#include <map>

#include "iceberg/metadata.h"
#include "iceberg/updates.h"

namespace intarsia {

class TypeNotes {
 public:
  // Throws CorruptTableError if a property is malformed.
  explicit TypeNotes(const TableMetadata& metadata);

  bool empty() const { return list_sizes_.empty() && unit_nanos_.empty(); }

  // Gives stored fields the types that users see.
  void ApplyTo(Fields& fields) const;
  // Adds the notes that these fields need. Those of dropped fields stay, for earlier versions.
  void Record(const Fields& fields, MetadataUpdates& updates) const;

 private:
  // By field id.
  std::map<int, int64_t> list_sizes_;
  std::map<int, int64_t> unit_nanos_;
};

}  // namespace intarsia
