#include "edit/first_schema.h"

#include <arrow/type.h>

#include <algorithm>

#include "catalog/properties.h"
#include "edit/row_age.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

bool HoldsIntegers(const Type& given, const arrow::DataType& arrow_type) {
  return arrow::is_integer(arrow_type.id()) || given.id == TypeId::kInt ||
         given.id == TypeId::kLong;
}

Type SequenceType(const Field& given, const arrow::DataType& arrow_type) {
  if (HoldsIntegers(given.type, arrow_type) && !given.type.is_duration()) return {TypeId::kLong};
  throw SchemaMismatchError(Cat("The sequence column '", given.name, "' has the type ",
                                arrow_type.ToString(), ", but it must hold integers."));
}

Type IndexType(const IndexSpec& index, const Type& given, const arrow::DataType& arrow_type) {
  const Type wanted = PlaceholderType(index);
  const bool fits = wanted.id == TypeId::kLong
                        ? HoldsIntegers(given, arrow_type)
                        : given.id == wanted.id || (given.is_timestamp() && wanted.is_timestamp());
  if (!fits) {
    throw SchemaMismatchError(Cat("The index column '", index.index_column, "' has the type ",
                                  arrow_type.ToString(), ", but index_type is ", index.index_type,
                                  "."));
  }
  if (index.timezone && given.is_timestamp() && !given.is_zoned()) {
    throw SchemaMismatchError(
        Cat("The index column '", index.index_column, "' has no time zone, but the ", "table's is ",
            *index.timezone,
            ". Say which zone the times are in, as pyarrow.compute.assume_timezone does."));
  }
  return wanted.id == TypeId::kLong && !given.is_duration() ? wanted : given;
}

int IngestTimeId(Fields& fields, const IndexSpec& index) {
  Field& field = *std::ranges::find(fields, kIngestTimeColumn, &Field::name);
  if (!field.type.is_zoned() || std::ranges::count(KeyNames(index), field.name) > 0) {
    throw SchemaMismatchError(Cat("With ingest_time, the column '", field.name,
                                  "' must be a timestamp with a zone, and no part of the key."));
  }
  field.required = false;
  return field.id;
}

}  // namespace

Field& KeyColumn(Fields& fields, const std::string& name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    throw SchemaMismatchError(Cat("The key column '", name, "' is missing. The columns are ",
                                  ListNames(NamesOf(fields)), "."));
  }
  if (found->type.is_nested() || found->type.id == TypeId::kUnknown) {
    throw SchemaMismatchError(Cat("The column '", name, "' has the type ", ToString(found->type),
                                  ", so it cannot be part of a key."));
  }
  found->required = true;
  return *found;
}

void SetLayout(const TableMetadata& base, const Schema& schema,
               const std::vector<std::string>& partition_by, const SortOrder& order,
               MetadataUpdates& updates) {
  if (base.specs.empty() || !partition_by.empty()) {
    updates.SetSpec(ParsePartitionTerms(partition_by, schema, static_cast<int>(base.specs.size())));
  }
  updates.SetSortOrder(base, order);
}

Type PlaceholderType(const IndexSpec& index) {
  if (index.index_type == "timestamp") return {TypeId::kTimestampTz};
  if (index.index_type == "date") return {TypeId::kDate};
  if (index.index_type == "int64" || index.index_type == "uint64") return {TypeId::kLong};
  throw InputError(
      Cat("index_type must be int64, uint64, timestamp or date, not '", index.index_type, "'."));
}

MetadataUpdates TimeSeriesSchema(const TableMetadata& base, const IndexSpec& index,
                                 const arrow::Schema& given,
                                 const std::vector<std::string>& partition_by) {
  const bool has_ingest_time = base.Property(property::kIngestTimeFieldId).has_value();
  arrow::FieldVector columns = given.fields();
  if (has_ingest_time && given.GetAllFieldIndices(kIngestTimeColumn).empty()) {
    columns.push_back(
        arrow::field(kIngestTimeColumn, arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")));
  }
  Fields fields = FieldsFromArrow(columns, base.format_version);
  int last_id = base.last_column_id;
  AssignFieldIds(fields, last_id);
  MetadataUpdates updates;
  if (has_ingest_time)
    updates.SetProperty(property::kIngestTimeFieldId, std::to_string(IngestTimeId(fields, index)));
  std::vector<int> ids;
  std::vector<std::string> id_texts;
  SortOrder order{1};
  bool has_float = false;
  for (const std::string& name : KeyNames(index)) {
    Field& field = KeyColumn(fields, name);
    if (name == index.index_column)
      field.type = IndexType(index, field.type, *given.GetFieldByName(name)->type());
    ids.push_back(field.id);
    if (name == index.sequence_column) {
      field.type = SequenceType(field, *given.GetFieldByName(name)->type());
      updates.SetProperty(property::kSequenceFieldId, std::to_string(field.id));
    } else {
      id_texts.push_back(std::to_string(field.id));
    }
    order.fields.push_back({field.id, Transform()});
    has_float = has_float || field.type.is_floating();
  }
  // Iceberg takes no float as an identifier.
  const auto schema =
      ChangeSchema(base, std::move(fields), has_float ? std::vector<int>() : ids, updates);
  SetLayout(base, *schema, partition_by, order, updates);
  updates.SetProperty(property::kKeyFieldIds, Join(id_texts, ","));
  updates.SetProperty(property::kPendingSchema, std::nullopt);
  return updates;
}

MetadataUpdates FirstSchema(const TableState& state, const arrow::Schema& schema) {
  if (state.metadata().current_snapshot_id()) {
    throw UnsupportedError(
        "Another engine wrote rows to this table before it had its schema, and they have no entity "
        "or payload. Create the table again with a schema.");
  }
  return TimeSeriesSchema(state.metadata(), state.key()->spec, schema,
                          state.key()->pending_partition_by);
}

}  // namespace intarsia
