#include "edit/columns.h"

#include <arrow/type.h>
#include <algorithm>
#include "derive/definitions.h"
#include "patch/patch_set.h"

namespace intarsia {
namespace {

bool CanMatchOn(const Field& field) {
  return !field.type.is_nested() && field.type.id != TypeId::kUnknown;
}

void RefusePartitionSources(const TableState& state, const Fields& assigned) {
  for (const MetadataItem& spec : state.metadata().specs) {
    for (const PartitionField& partition : state.Spec(static_cast<int>(spec.id)).fields) {
      const FieldRoute* route = state.schema().FindRoute(partition.source_id);
      if (route == nullptr || partition.transform.kind() == Transform::Kind::kVoid) continue;
      const Field& column = state.schema().fields()[route->column];
      if (!HasField(assigned, column.id)) continue;
      throw SchemaMismatchError(Cat("The table is partitioned by the column '", column.name,
                                    "', and a patch cannot move rows. Use ",
                                    Choice("mode", "rewrite"), "."));
    }
  }
}

}  // namespace

Fields RowKeyOf(const TableState& state) {
  Fields key = state.KeyColumns();
  return std::ranges::all_of(key, CanMatchOn) ? key : Fields();
}

Fields MatchColumns(const TableState& state, const std::optional<std::vector<std::string>>& on) {
  Fields key = on ? ColumnsNamed(state.schema(), *on, "on") : state.KeyColumns();
  if (key.empty()) {
    throw SchemaMismatchError(Cat("The table has no key. Name the columns to match on with ",
                                  Option("on", "[...]"), "."));
  }
  for (Field& field : key) {
    if (!CanMatchOn(field)) {
      throw SchemaMismatchError(Cat("Rows cannot be matched on the column '", field.name,
                                    "', of the type ", ToString(field.type),
                                    ". Name primitive columns with ", Option("on", "[...]"), "."));
    }
    field.required = false;
  }
  return key;
}

void RefuseDerived(const TableState& state, const Fields& columns, std::string_view verb) {
  for (const Field& column : DerivedColumns(state)) {
    if (!HasField(columns, column.id)) continue;
    throw SchemaMismatchError(Cat("The column '", column.name, "' is derived, so it cannot be ",
                                  verb, ". Nothing was changed. Use its inputs, or have ",
                                  Call("derive"), " forget its definition first."));
  }
}

std::vector<std::string> DerivedAmong(const TableState& state, const arrow::Schema& source) {
  std::vector<std::string> names = NamesOf(DerivedColumns(state));
  std::erase_if(names,
                [&](const std::string& name) { return source.GetAllFieldIndices(name).empty(); });
  return names;
}

void CheckAssignable(const TableState& state, const Fields& assigned, const Fields& matched_on) {
  RefuseDerived(state, assigned, "assigned");
  const Fields keys = Concatenated(state.KeyColumns(), matched_on);
  const auto patches = PatchesOf(state, state.current_snapshot());
  for (const Field& field : assigned) {
    if (HasField(keys, field.id)) {
      throw SchemaMismatchError(Cat("The column '", field.name,
                                    "' is part of the key, so it cannot be assigned. ",
                                    "To change a key, delete the row and append it again."));
    }
    if (patches->equality_ids.contains(field.id)) {
      throw SchemaMismatchError(Cat("Pending patches find their rows by the column '", field.name,
                                    "', so it cannot be assigned. Run ", Call("fold"), " first."));
    }
  }
}

Fields PatchEqualityColumns(const TableState& state, const Fields& assigned, const Fields& unique) {
  RefusePartitionSources(state, assigned);
  Fields key = RowKeyOf(state);
  if (key.empty()) key = unique;
  if (key.empty()) {
    throw SchemaMismatchError(Cat("A patch needs a key that is unique: the table's own, or ",
                                  Option("on", "[...]"), " with ", Choice("match", "one"), ". Use ",
                                  Choice("mode", "rewrite"), "."));
  }
  const auto patches = PatchesOf(state, state.current_snapshot());
  RefuseDerived(state, key, "the key of a patch");
  for (Field& field : key) {
    field = *state.schema().FindRoute(field.id)->field;
    if (!patches->assigned_ids.contains(field.id)) continue;
    throw SchemaMismatchError(
        Cat("The column '", field.name,
            "' has pending patches, so a patch cannot find its rows by it. Run ", Call("fold"),
            " first."));
  }
  return key;
}

Fields SameColumnsIn(const TableState& now, const Fields& columns, uint64_t version_then) {
  Fields found;
  for (const Field& column : columns) {
    const FieldRoute* route = now.schema().FindRoute(column.id);
    if (route == nullptr || !(route->field->type == column.type)) {
      throw ConflictError(Cat("The column '", column.name,
                              "' was dropped or changed its type meanwhile. Nothing was changed."),
                          version_then, now.version());
    }
    found.push_back(*route->field);
  }
  return found;
}

}  // namespace intarsia
