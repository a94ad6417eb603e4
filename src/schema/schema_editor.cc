#include "schema/schema_editor.h"

#include <arrow/type.h>

#include <algorithm>

#include "catalog/format_gate.h"
#include "derive/definitions.h"
#include "iceberg/arrow_types.h"
#include "patch/patch_set.h"

namespace intarsia {
namespace {

bool Holds(const Field& field, int id) {
  return field.id == id || std::ranges::any_of(field.type.fields, [&](const Field& child) {
           return Holds(child, id);
         });
}

[[noreturn]] void RefuseChange(const std::string& name, std::string_view verb,
                               const Message& reason) {
  throw SchemaMismatchError(
      Cat("The column '", name, "' cannot be ", verb, ": ", reason, ". Nothing was changed."));
}

}  // namespace

SchemaEditor::SchemaEditor(const TableState& state)
    : state_(state), fields_(state.schema().fields()), last_id_(state.metadata().last_column_id) {
  if (state.awaits_schema()) {
    throw SchemaMismatchError("The table has no schema yet. Append rows first, which sets it.");
  }
  // Some writers have left last-column-id below the ids of nested fields.
  VisitFields(fields_, [&](const Field& field) { last_id_ = std::max(last_id_, field.id); });
}

SchemaEditor::Place SchemaEditor::Find(const FieldPath& path) {
  if (path.empty()) throw SchemaMismatchError("A column's path is empty. Give its name.");
  Fields* siblings = &fields_;
  TypeId parent = TypeId::kStruct;
  for (size_t depth = 0;; ++depth) {
    const auto found = std::ranges::find(*siblings, path[depth], &Field::name);
    if (found == siblings->end()) {
      throw SchemaMismatchError(
          Cat("The table has no column '", Join(path, "."), "'. The names there are ",
              siblings->empty() ? "none" : ListNames(NamesOf(*siblings)), "."));
    }
    if (depth + 1 == path.size()) return {*siblings, found, parent};
    if (found->type.id == TypeId::kMap && path[depth + 1] == "key") {
      RefuseChange(Join(path, "."), "changed", "Iceberg does not let the keys of a map evolve");
    }
    parent = found->type.id;
    siblings = &found->type.fields;
  }
}

SchemaEditor::Place SchemaEditor::FindStructField(const FieldPath& path, std::string_view verb) {
  const Place place = Find(path);
  if (place.parent != TypeId::kStruct)
    RefuseChange(Join(path, "."), verb, "it is part of a list or a map");
  return place;
}

Type SchemaEditor::ImportType(const std::string& name, const ArrowType& type) const {
  if (!type) throw InputError("The type is null.");
  return FieldsFromArrow({arrow::field(name, type)}, state_.metadata().format_version)[0].type;
}

void SchemaEditor::RefuseIfKey(const Field& field, std::string_view verb) const {
  std::vector<int> ids = state_.schema().identifier_ids();
  for (const Field& key : state_.key() ? state_.key()->fields : Fields()) ids.push_back(key.id);
  if (std::ranges::any_of(ids, [&](int id) { return Holds(field, id); })) {
    RefuseChange(field.name, verb, "it is part of the key, which can only be renamed or widened");
  }
}

// Other engines fail on a table whose specs or orders, even old ones, name a missing column.
void SchemaEditor::RefuseIfInLayout(const Field& field, std::string_view verb) const {
  for (const MetadataItem& item : state_.metadata().specs) {
    for (const PartitionField& partition : state_.Spec(static_cast<int>(item.id)).fields) {
      if (Holds(field, partition.source_id))
        RefuseChange(field.name, verb, "the table is or was partitioned by it");
    }
  }
  for (const SortField& sort : state_.metadata().DefaultSortOrder().fields) {
    if (Holds(field, sort.source_id)) RefuseChange(field.name, verb, "the table is sorted by it");
  }
}

void SchemaEditor::RefuseIfPatchesNeed(const Field& field, std::string_view verb) const {
  if (PatchesOf(state_, state_.current_snapshot())->equality_ids.contains(field.id)) {
    RefuseChange(field.name, verb,
                 Cat("pending patches find their rows by it, until ", Call("fold")));
  }
}

void SchemaEditor::RefusePartitionName(const std::string& name, int field_id) const {
  for (const PartitionField& partition : state_.default_spec().fields) {
    const bool is_its_own =
        partition.source_id == field_id && partition.transform.kind() == Transform::Kind::kIdentity;
    if (partition.name == name && !is_its_own) {
      throw SchemaMismatchError(
          Cat("The name '", name, "' is taken by a partition field. Choose another."));
    }
  }
}

void SchemaEditor::Add(const FieldPath& parent, const arrow::FieldVector& fields,
                       const std::string& doc) {
  Fields* siblings = &fields_;
  if (!parent.empty()) {
    Type& type = Find(parent).field->type;
    if (type.id != TypeId::kStruct)
      RefuseChange(Join(parent, "."), "given a field", "it is not a struct");
    siblings = &type.fields;
  }
  Fields added = FieldsFromArrow(fields, state_.metadata().format_version);
  CheckNewNames(*siblings, NamesOf(added));
  AssignFieldIds(added, last_id_);
  for (Field& field : added) {
    if (field.required)
      RefuseChange(field.name, "added", "it is not nullable, and old rows will read null");
    if (parent.empty()) RefusePartitionName(field.name, field.id);
    field.doc = doc;
    siblings->push_back(std::move(field));
  }
  has_added_ = true;
}

void SchemaEditor::Rename(const FieldPath& path, const std::string& name) {
  const Place place = FindStructField(path, "renamed");
  Fields others = place.siblings;
  others.erase(others.begin() + (place.field - place.siblings.begin()));
  CheckNewNames(others, {name});
  if (path.size() == 1) RefusePartitionName(name, place.field->id);
  place.field->name = name;
}

void SchemaEditor::Drop(const FieldPath& path) {
  const Place place = FindStructField(path, "dropped");
  RefuseIfKey(*place.field, "dropped");
  RefuseIfInLayout(*place.field, "dropped");
  RefuseIfPatchesNeed(*place.field, "dropped");
  place.siblings.erase(place.field);
}

void SchemaEditor::Widen(const FieldPath& path, const ArrowType& type) {
  Field& field = *Find(path).field;
  const Type wider = ImportType(field.name, type);
  if (wider == field.type) return;
  if (!CanWiden(field.type, wider, state_.metadata().format_version)) {
    RefuseChange(field.name, Cat("widened from ", ToString(field.type), " to ", ToString(wider)),
                 Cat("Iceberg widens only int to long, float to double and a decimal's precision. ",
                     Call("retype_column"), " does other conversions"));
  }
  if (field.type.id == TypeId::kDate) {
    RefuseIfKey(field, "made a timestamp");
    RefuseIfInLayout(field, "made a timestamp");
    for (std::string* text : {&field.initial_default, &field.write_default}) {
      if (!text->empty()) text->insert(text->size() - 1, "T00:00:00");
    }
  }
  field.type = wider;
}

void SchemaEditor::MakeOptional(const FieldPath& path) {
  Field& field = *Find(path).field;
  RefuseIfKey(field, "made optional");
  field.required = false;
}

void SchemaEditor::Describe(const FieldPath& path, const std::string& text) {
  FindStructField(path, "described").field->doc = text;
}

void SchemaEditor::Move(const FieldPath& path, const std::optional<std::string>& sibling,
                        bool after) {
  const Place place = FindStructField(path, "moved");
  Field field = std::move(*place.field);
  place.siblings.erase(place.field);
  const auto anchor =
      sibling ? std::ranges::find(place.siblings, *sibling, &Field::name) : place.siblings.begin();
  if (sibling && anchor == place.siblings.end()) {
    RefuseChange(field.name, "moved", Cat("it has no other field '", *sibling, "' beside it"));
  }
  place.siblings.insert(anchor + (after ? 1 : 0), std::move(field));
}

Field SchemaEditor::Replace(const std::string& name, const ArrowType& type) {
  Field& field = *Find({name}).field;
  Fields replacement = {{0, name, field.required, ImportType(name, type), field.doc}};
  if (ToString(replacement[0].type) == ToString(field.type)) return field;
  RefuseIfKey(field, "retyped");
  RefuseIfInLayout(field, "retyped");
  RefuseIfPatchesNeed(field, "retyped");
  AssignFieldIds(replacement, last_id_);
  return field = replacement[0];
}

MetadataUpdates SchemaEditor::ToUpdates() const {
  if (fields_.empty())
    throw SchemaMismatchError("The table would have no columns. Nothing was changed.");
  VisitFields(fields_, [](const Field& field) {
    if (field.type.id == TypeId::kStruct && field.type.fields.empty()) {
      RefuseChange(field.name, "left without fields", "drop the whole struct instead");
    }
  });
  RequireDefinitionsSurvive(state_, fields_);
  MetadataUpdates updates;
  ChangeSchema(state_.metadata(), fields_, state_.schema().identifier_ids(), updates);
  if (has_added_) DeclareReaderFeature(state_.metadata(), kAddedColumnsFeature, updates);
  return updates;
}

}  // namespace intarsia
