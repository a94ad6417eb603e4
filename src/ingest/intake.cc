#include "ingest/intake.h"

#include "base/array_edits.h"
#include "base/text.h"
#include "catalog/properties.h"
#include "derive/definitions.h"
#include "edit/columns.h"
#include "edit/first_schema.h"
#include "edit/new_rows.h"
#include "edit/source_reader.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "ingest/cells.h"
#include "schema/alter.h"

namespace intarsia {

Intake::Intake(TableStatePtr base, const IntakeRules& rules)
    : base_(std::move(base)), rules_(&rules) {
  SetAdded({});
}

MetadataUpdates Intake::Adding(const TableState& base, const arrow::FieldVector& fields) {
  if (fields.empty()) return {};
  return base.awaits_schema() ? FirstSchema(base, arrow::Schema(fields))
                              : AddMissingColumns(base, fields);
}

void Intake::SetAdded(arrow::FieldVector added) {
  Shape shape{std::move(added)};
  shape.target = shape.added.empty() ? base_ : base_->With(Adding(*base_, shape.added));
  for (const Field& field : RowKeyOf(*shape.target)) shape.key.insert(field.name);
  for (const Field& field : DerivedColumns(*shape.target)) shape.derived.insert(field.name);
  shape.needed = shape.key;
  for (const Field& field : shape.target->schema().fields()) {
    if (field.required && field.write_default.empty() && !rules_->merges_rows)
      shape.needed.insert(field.name);
  }
  shape_ = std::make_shared<const Shape>(std::move(shape));
}

bool Intake::IsFor(const TableState& base) const {
  return base.schema().id() == base_->schema().id() &&
         base.metadata().Property(property::kDerivedColumns) ==
             base_->metadata().Property(property::kDerivedColumns) &&
         base.key().has_value() == base_->key().has_value() &&
         base.metadata().last_column_id == base_->metadata().last_column_id;
}

bool Intake::IsKeyName(const std::string& name) const {
  const auto& key = base_->key();
  return key && std::ranges::count(KeyNames(key->spec), name) > 0;
}

bool Intake::PlainlyTakes(const Row& row) const {
  const TableState& target = *shape_->target;
  size_t needed = 0;
  for (const auto& [name, value] : row.fields) {
    const Field* field = target.schema().FindColumn(name);
    if (field == nullptr || !value || !PlainlyFits(*value, *field)) return false;
    if (!shape_->needed.contains(name)) continue;
    ++needed;
    const bool is_negative = value->type->id() == arrow::Type::INT64 &&
                             static_cast<const arrow::Int64Scalar&>(*value).value < 0;
    if (!value->is_valid ||
        (is_negative && target.key() && target.key()->spec.index_type == "uint64"))
      return false;
  }
  return needed == shape_->needed.size() && !row.fields.empty();
}

void Intake::AddUnknownFields(const Part& part) {
  const Schema& schema = shape_->target->schema();
  arrow::FieldVector added = shape_->added;
  std::set<std::string> seen;
  // A field with no type yet is left out, which reads the same as its nulls.
  const auto is_new = [&](const std::string& name, bool has_type) {
    if (schema.FindColumn(name) != nullptr) return false;
    if (rules_->adds_columns || rules_->first_names.contains(name))
      return has_type && seen.insert(name).second;
    throw SchemaMismatchError(Cat("The table has no column '", name, "'. Its columns are ",
                                  ListNames(NamesOf(schema.fields())), ". With ",
                                  Choice("new_columns", "add"), ", the writer adds it."));
  };
  const bool is_first = shape_->target->awaits_schema();
  for (const auto& field : part.batch ? part.batch->schema()->fields() : arrow::FieldVector()) {
    if (is_new(field->name(), field->type()->id() != arrow::Type::NA))
      added.push_back(is_first ? field : field->WithNullable(true));
  }
  for (const Row& row : part.rows) {
    for (const auto& [name, value] : row.fields) {
      if (!value)
        throw SchemaMismatchError(
            Cat("The field '", name,
                "' has a name that is not text, or a value of no type that fits its column."));
      if (is_new(name, value->type->id() != arrow::Type::NA))
        added.push_back(arrow::field(name, IsKeyName(name) ? value->type : TypeForCell(value)));
    }
  }
  if (added.size() > shape_->added.size()) SetAdded(std::move(added));
}

GivenColumns Intake::ConvertBatch(const Part& part) const {
  if (rules_->merges_rows) RefuseAbsentValues(*part.batch->schema());
  GivenColumns columns;
  for (int i = 0; i < part.batch->num_columns(); ++i) {
    const arrow::Field& given = *part.batch->schema()->field(i);
    const Field* field = shape_->target->schema().FindColumn(given.name());
    if (field == nullptr || shape_->derived.contains(field->name)) continue;
    RefuseDisguisedType(given, given.name());
    if (!columns
             .try_emplace(given.name(),
                          GivenColumn{ConvertInput(part.batch->column(i), *field, part.first_row)})
             .second)
      throw SchemaMismatchError(
          Cat("The source repeats the column '", given.name(), "'. Keep one of them."));
  }
  return columns;
}

GivenColumns Intake::ConvertRows(const Part& part) const {
  std::unordered_map<std::string_view, std::pair<RowIndices, arrow::ScalarVector>> cells;
  for (uint32_t row = 0; row < part.rows.size(); ++row) {
    if (part.rows[row].fields.empty())
      throw SchemaMismatchError("The row has no fields. Give its values by name, as in a dict.");
    for (const auto& [name, value] : part.rows[row].fields) {
      auto& [rows, values] = cells[name];
      if (!rows.empty() && rows.back() == row)
        throw SchemaMismatchError(Cat("The row repeats the field '", name, "'. Keep one of them."));
      rows.push_back(row);
      values.push_back(value);
    }
  }
  GivenColumns columns;
  for (const auto& [name, given] : cells) {
    const Field* field = shape_->target->schema().FindColumn(std::string(name));
    if (field == nullptr || shape_->derived.contains(field->name)) continue;
    GivenColumn& column = columns[field->name] = {
        ColumnOfCells(given.second, *field, part.first_row), RowsExcept(part.size(), given.first)};
    if (!column.absent.empty())
      column.values =
          Overlay(NullArray(column.values->type(), part.size()), {{given.first, column.values}});
  }
  return columns;
}

GivenColumns Intake::Convert(const Part& part) {
  AddUnknownFields(part);
  GivenColumns columns = part.batch ? ConvertBatch(part) : ConvertRows(part);
  if (columns.empty()) throw SchemaMismatchError("The row gives no column a value.");
  for (const std::string& name : shape_->needed) {
    const auto column = columns.find(name);
    if (column == columns.end() || !column->second.absent.empty()) {
      throw SchemaMismatchError(Cat("The column '", name, "' is ",
                                    shape_->key.contains(name) ? "part of the key" : "required",
                                    ", and the row does not give it."));
    }
    if (shape_->key.contains(name))
      CheckKeyValues(*shape_->target, shape_->target->schema().Column(name), *column->second.values,
                     part.first_row);
  }
  return columns;
}

std::exception_ptr Intake::TryConvert(const Part& part, GivenColumns& columns) {
  const auto before = shape_;
  try {
    columns = Convert(part);
    return nullptr;
  } catch (const StorageError&) {
    shape_ = before;
    throw;
  } catch (const Error&) {
    shape_ = before;
    return std::current_exception();
  }
}

bool Intake::IsConverted(const Part& part) const {
  return part.converted && part.converted->table && shape_->added.empty() &&
         IsFor(*part.converted->table);
}

void Intake::Sift(Part part, Sifted& out) {
  if (IsConverted(part)) {
    out.good.push_back(std::move(part));
    return;
  }
  GivenColumns columns;
  const std::exception_ptr error = TryConvert(part, columns);
  if (!error) {
    part.converted = std::make_shared<const ConvertedPart>(
        ConvertedPart{std::move(columns), shape_->added.empty() ? base_ : nullptr});
    out.good.push_back(std::move(part));
    return;
  }
  // A batch whose very types are wrong has no good row to look for.
  const auto fails = [&](int64_t rows) {
    return Intake(*this).TryConvert(part.Slice(0, rows), columns) != nullptr;
  };
  if (part.size() <= 1 || (part.batch && fails(0) && fails(1))) {
    out.refused.push_back({{std::move(part)}, error});
    return;
  }
  const int64_t half = part.size() / 2;
  Sift(part.Slice(0, half), out);
  Sift(part.Slice(half, part.size() - half), out);
}

}  // namespace intarsia
