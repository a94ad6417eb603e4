#include "catalog/table_schema.h"

#include <set>

#include "catalog/column_names.h"
#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "catalog/type_notes.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

std::vector<std::string> StringsOf(const Json& object, const char* key) {
  std::vector<std::string> strings;
  for (const Json& item : GetArray(object, key)) strings.push_back(As<std::string>(item, key));
  return strings;
}

bool FitsIndexType(const Type& type, const std::string& index_type) {
  if (index_type == "timestamp") return type.is_timestamp();
  if (index_type == "date") return type.id == TypeId::kDate;
  return (index_type == "int64" || index_type == "uint64") &&
         (type.id == TypeId::kLong || type.id == TypeId::kInt);
}

const Field& KeyField(const TableMetadata& metadata, const std::string& id_text) {
  const int64_t id = ParseInteger(id_text).value_or(-1);
  const FieldRoute* route =
      id <= INT32_MAX ? metadata.schema->FindRoute(static_cast<int>(id)) : nullptr;
  if (route == nullptr || !route->children.empty() || route->field->type.is_nested()) {
    throw Malformed(Cat("the key column with the id ", id_text, " is no longer in the schema"));
  }
  return *route->field;
}

TimeSeriesKey ReadKey(const TableMetadata& metadata, const std::string& ids) {
  TimeSeriesKey key;
  for (const std::string& id : Split(ids, ',')) key.fields.push_back(KeyField(metadata, id));
  key.spec.index_type = metadata.Property(property::kIndexType).value_or("");
  if (key.fields.empty() || !FitsIndexType(key.fields.back().type, key.spec.index_type)) {
    throw Malformed(Cat("its index column does not fit the property ", property::kIndexType));
  }
  key.spec.index_granularity = metadata.Property(property::kIndexGranularity);
  key.spec.timezone = metadata.Property(property::kTimezone);
  key.spec.index_column = key.fields.back().name;
  key.spec.entity_columns = NamesOf({key.fields.begin(), key.fields.end() - 1});
  if (!HasReaderFeature(metadata, kClockBucketsFeature)) key.bucket_rule = BucketRule::kEpoch;
  if (const auto id = metadata.Property(property::kSequenceFieldId)) {
    const Field& sequence = KeyField(metadata, *id);
    if (!FitsIndexType(sequence.type, "int64") || key.spec.index_granularity)
      throw Malformed(Cat("the property ", property::kSequenceFieldId, " does not fit it"));
    key.fields.push_back(sequence);
    key.spec.sequence_column = sequence.name;
  }
  TypeNotes(metadata).ApplyTo(key.fields);
  if (const auto pending = metadata.Property(property::kPendingSchema)) {
    const Json json = ParseJson(*pending);
    key.spec.entity_columns = StringsOf(json, "entity-columns");
    key.pending_partition_by = StringsOf(json, "partition-by");
    if (json.contains("sequence-column"))
      key.spec.sequence_column = As<std::string>(json["sequence-column"], "sequence-column");
    key.fields.clear();
  }
  return key;
}

}  // namespace

Fields TimeSeriesKey::entities() const {
  return {fields.begin(), fields.begin() + (fields.empty() ? 0 : static_cast<int>(index_place()))};
}

std::vector<std::string> KeyNames(const IndexSpec& spec) {
  std::vector<std::string> names = spec.entity_columns;
  names.push_back(spec.index_column);
  if (spec.sequence_column) names.push_back(*spec.sequence_column);
  return names;
}

std::optional<TimeSeriesKey> ReadTimeSeriesKey(const TableMetadata& metadata) {
  const auto ids = metadata.Property(property::kKeyFieldIds);
  if (!ids) return std::nullopt;
  return WhileReading("metadata file", metadata.file, [&] { return ReadKey(metadata, *ids); });
}

std::shared_ptr<const Schema> VisibleSchema(const TableMetadata& metadata,
                                            std::shared_ptr<const Schema> stored) {
  if (metadata.Property(property::kPendingSchema) && !metadata.current_snapshot_id()) {
    return std::make_shared<Schema>(stored->id(), Fields());
  }
  const TypeNotes notes(metadata);
  if (notes.empty()) return stored;
  Fields fields = stored->fields();
  notes.ApplyTo(fields);
  return std::make_shared<Schema>(stored->id(), std::move(fields), stored->identifier_ids());
}

Fields ColumnsNamed(const Schema& schema, const std::vector<std::string>& names,
                    std::string_view argument) {
  if (names.empty())
    throw SchemaMismatchError(Cat(argument, " is empty. Name at least one column."));
  Fields fields;
  std::set<int> seen;
  for (const std::string& name : names) {
    fields.push_back(schema.Column(name));
    if (!seen.insert(fields.back().id).second) {
      throw SchemaMismatchError(
          Cat(argument, " names the column '", name, "' twice. Name it once."));
    }
  }
  return fields;
}

std::shared_ptr<const Schema> ChangeSchema(const TableMetadata& base, Fields fields,
                                           std::vector<int> identifier_ids,
                                           MetadataUpdates& updates) {
  CheckSchemaLimits(fields);
  int last_column_id = base.last_column_id;
  VisitFields(fields,
              [&](const Field& field) { last_column_id = std::max(last_column_id, field.id); });
  TypeNotes(base).Record(fields, updates);
  FollowSchema(base, fields, updates);
  const int id = updates.SetSchema(base, Schema(0, fields, identifier_ids), last_column_id);
  return std::make_shared<const Schema>(id, std::move(fields), std::move(identifier_ids));
}

}  // namespace intarsia
