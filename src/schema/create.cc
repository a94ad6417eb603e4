#include "schema/create.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/clock.h"
#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "edit/first_schema.h"
#include "edit/row_age.h"
#include "iceberg/arrow_types.h"
#include "keys/buckets.h"

namespace intarsia {
namespace {

// Metadata with no schema, spec or sort order yet: the updates that create the table add them.
TableMetadata BlankTable(const std::string& root, const TableOptions& options) {
  if (options.format_version > 3 || options.format_version == 1) {
    throw UnsupportedError(
        Cat("format_version ", options.format_version, " cannot be written. Use 2 or 3."));
  }
  if (options.format_version < 1) throw InputError("format_version must be 2 or 3.");
  for (const auto& [key, value] : options.properties) CheckUserProperty(key, value);
  if (options.properties.contains("format-version")) {
    throw InputError("Give the format version as format_version, not as a property.");
  }
  TableMetadata metadata{
      .format_version = options.format_version, .uuid = RandomUuid(), .location = root};
  metadata.properties = options.properties;
  metadata.properties[property::kFormatVersion] = kTableFormat;
  return metadata;
}

void CheckIndexSpec(const IndexSpec& index) {
  if (index.sequence_column && index.index_granularity) {
    throw InputError(Cat("With ", Option("sequence_column"),
                         ", rows may share a time, so the table has no granularity. Leave ",
                         Option("index_granularity"), " out."));
  }
  const Buckets buckets(index, PlaceholderType(index));
  try {
    CheckNewNames({}, KeyNames(index));
  } catch (const SchemaMismatchError& cause) {
    throw InputError(Cat("The columns of the key must have different names. ", cause.what()));
  }
}

void SetIndexProperties(const TableMetadata& base, const IndexSpec& index,
                        MetadataUpdates& updates) {
  updates.SetProperty(property::kIndexType, index.index_type);
  updates.SetProperty(property::kIndexGranularity, index.index_granularity);
  updates.SetProperty(property::kTimezone, index.timezone);
  if (index.sequence_column) DeclareReaderFeature(base, kSequenceFeature, updates);
  if (!Buckets(index, PlaceholderType(index)).signature().empty())
    DeclareReaderFeature(base, kClockBucketsFeature, updates);
}

// Some readers fail on a table with no columns, so it holds its index and a marker.
MetadataUpdates PlaceholderSchema(const TableMetadata& base, const TimeSeriesOptions& options) {
  for (const std::string& term : options.partition_by) CheckTermSyntax(term);
  MetadataUpdates updates;
  const auto schema = ChangeSchema(
      base, {{1, options.index.index_column, true, PlaceholderType(options.index)}}, {}, updates);
  SetLayout(base, *schema, {}, {}, updates);
  updates.SetProperty(property::kKeyFieldIds, "1");
  Json pending = {{"entity-columns", options.index.entity_columns},
                  {"partition-by", options.partition_by}};
  if (options.index.sequence_column) pending["sequence-column"] = *options.index.sequence_column;
  updates.SetProperty(property::kPendingSchema, Dump(pending));
  return updates;
}

}  // namespace

TableMetadata NewTable(const std::string& root, const arrow::Schema& schema,
                       const CreateTableOptions& options) {
  const TableMetadata blank = BlankTable(root, options);
  CheckRetention(blank);
  Fields fields = FieldsFromArrow(schema.fields(), options.format_version);
  if (fields.empty())
    throw SchemaMismatchError("The schema has no fields. A table needs at least one.");
  int last_id = 0;
  AssignFieldIds(fields, last_id);
  std::vector<int> ids;
  for (const std::string& name : options.keys) {
    const Field& field = KeyColumn(fields, name);
    if (field.type.is_floating() || std::ranges::count(ids, field.id) > 0) {
      throw SchemaMismatchError(
          Cat("The key column '", name, "' is named twice or is a float; Iceberg allows neither."));
    }
    ids.push_back(field.id);
  }
  MetadataUpdates updates;
  const auto created = ChangeSchema(blank, std::move(fields), ids, updates);
  SetLayout(blank, *created, options.partition_by, ParseSortTerms(options.sort_by, *created),
            updates);
  return updates.ApplyTo(blank);
}

TableMetadata NewTimeSeries(const std::string& root, const TimeSeriesOptions& options) {
  const IndexSpec& index = options.index;
  CheckIndexSpec(index);
  const TableMetadata plain = BlankTable(root, options);
  MetadataUpdates properties;
  SetIndexProperties(plain, index, properties);
  // No field has this id; the first schema gives the real one.
  if (options.ingest_time) properties.SetProperty(property::kIngestTimeFieldId, "0");
  if (options.retention) {
    CheckUserProperty(property::kRetention, options.retention);
    properties.SetProperty(property::kRetention, options.retention);
  }
  const TableMetadata blank = properties.ApplyTo(plain);
  CheckRetention(blank);
  return (options.schema ? TimeSeriesSchema(blank, index, *options.schema, options.partition_by)
                         : PlaceholderSchema(blank, options))
      .ApplyTo(blank);
}

std::string CreateRequestLike(const TableState& model) {
  Properties properties = model.metadata().properties;
  properties["format-version"] = std::to_string(model.metadata().format_version);
  return Dump({{"schema", SchemaToJson(*model.metadata().schema)},
               {"partition-spec", SpecToJson(model.default_spec())},
               {"write-order", SortOrderToJson(model.metadata().DefaultSortOrder())},
               {"properties", properties}});
}

void RequireSameFields(const Schema& model, const std::string& created_json) {
  const auto created = WhileReading("schema", "of the new table",
                                    [&] { return SchemaFromJson(ParseJson(created_json)); });
  if (created->fields() == model.fields()) return;
  throw UnsupportedError(Cat("The catalog numbers columns differently. Create the table with it, ",
                             "then give it an index with ", Call("upgrade"), "."));
}

void AdoptIndex(const TableState& state, IndexSpec index, MetadataUpdates& updates) {
  const Type& type = state.schema().Column(index.index_column).type;
  if (!type.is_integral() || type.id == TypeId::kTime) {
    throw SchemaMismatchError(Cat("The column '", index.index_column, "' has the type ",
                                  ToString(type),
                                  ", but an index is an integer, a date or a timestamp."));
  }
  index.index_type = type.is_timestamp()        ? "timestamp"
                     : type.id == TypeId::kDate ? "date"
                                                : "int64";
  CheckIndexSpec(index);

  Fields copy = state.schema().fields();
  SortOrder order;
  std::vector<int> ids;
  std::vector<std::string> id_texts;
  bool can_identify = state.schema().identifier_ids().empty();
  for (const std::string& name : KeyNames(index)) {
    const Field& field = KeyColumn(copy, name);
    can_identify =
        can_identify && state.schema().Column(name).required && !field.type.is_floating();
    order.fields.push_back({field.id, Transform()});
    ids.push_back(field.id);
    if (name != index.sequence_column) {
      id_texts.push_back(std::to_string(field.id));
    } else if (field.type.id == TypeId::kInt || field.type.id == TypeId::kLong) {
      updates.SetProperty(property::kSequenceFieldId, std::to_string(field.id));
    } else {
      throw SchemaMismatchError(Cat("The sequence column '", name, "' has the type ",
                                    ToString(field.type), ", but it must hold integers."));
    }
  }
  const TableMetadata& metadata = state.metadata();
  if (can_identify) ChangeSchema(metadata, state.schema().fields(), ids, updates);
  updates.SetSortOrder(metadata, order);
  SetIndexProperties(metadata, index, updates);
  updates.SetProperty(property::kKeyFieldIds, Join(id_texts, ","));
}

}  // namespace intarsia
