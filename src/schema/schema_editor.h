// The rules of schema evolution.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/table_state.h"
#include "intarsia/builders.h"

namespace intarsia {

// A working copy of a table's schema. Each step throws SchemaMismatchError if it is not allowed.
class SchemaEditor {
 public:
  explicit SchemaEditor(const TableState& state);

  // Adds optional fields at the end of the struct at `parent`; an empty path is the table.
  void Add(const FieldPath& parent, const arrow::FieldVector& fields, const std::string& doc = "");
  void Rename(const FieldPath& path, const std::string& name);
  void Drop(const FieldPath& path);
  void Widen(const FieldPath& path, const ArrowType& type);
  void MakeOptional(const FieldPath& path);
  void Describe(const FieldPath& path, const std::string& text);
  // With no sibling, to the front.
  void Move(const FieldPath& path, const std::optional<std::string>& sibling, bool after);
  // Puts a new field of another type in a column's place, and returns it.
  Field Replace(const std::string& name, const ArrowType& type);

  bool is_changed() const { return fields_ != state_.schema().fields(); }
  MetadataUpdates ToUpdates() const;

 private:
  struct Place {
    Fields& siblings;
    Fields::iterator field;
    TypeId parent;  // kStruct for a column.
  };

  Place Find(const FieldPath& path);
  Place FindStructField(const FieldPath& path, std::string_view verb);
  Type ImportType(const std::string& name, const ArrowType& type) const;
  void RefuseIfKey(const Field& field, std::string_view verb) const;
  void RefuseIfInLayout(const Field& field, std::string_view verb) const;
  void RefuseIfPatchesNeed(const Field& field, std::string_view verb) const;
  void RefusePartitionName(const std::string& name, int field_id) const;

  const TableState& state_;
  Fields fields_;
  int last_id_;
  bool has_added_ = false;
};

}  // namespace intarsia
