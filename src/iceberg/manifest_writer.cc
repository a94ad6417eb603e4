// The writers of manifest.h. Each schema is listed in the order in which its values are written.
#include <cmath>
#include <set>

#include <algorithm>
#include "iceberg/avro.h"
#include "iceberg/manifest.h"

namespace intarsia {
namespace {

Json RequiredField(const std::string& name, int id, Json type) {
  return {{"name", name}, {"field-id", id}, {"type", std::move(type)}};
}

Json OptionalField(const std::string& name, int id, Json type) {
  Json field = RequiredField(name, id, Json::array({"null", std::move(type)}));
  field["default"] = nullptr;
  return field;
}

Json RecordType(const std::string& name, Json fields) {
  return {{"type", "record"}, {"name", name}, {"fields", std::move(fields)}};
}

Json ListType(int element_id, Json items) {
  return {{"type", "array"}, {"element-id", element_id}, {"items", std::move(items)}};
}

Json MapField(const char* name, int id, int key_id, const char* value_type) {
  const Json pair = RecordType(Cat("k", key_id, "_v", key_id + 1),
                               Json::array({RequiredField("key", key_id, "int"),
                                            RequiredField("value", key_id + 1, value_type)}));
  return OptionalField(name, id, {{"type", "array"}, {"logicalType", "map"}, {"items", pair}});
}

// Avro allows letters, digits and '_'. The rest is spelled as Java spells it.
std::string AvroName(std::string_view name) {
  std::string out = name.empty() || (name[0] >= '0' && name[0] <= '9') ? "_" : "";
  for (const char c : name) {
    if ((c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_') {
      out += c;
      continue;
    }
    out += "_x";
    for (const char digit : Hex({&c, 1})) out += static_cast<char>(std::toupper(digit));
  }
  return out;
}

Json PartitionAvroType(const PartitionField& field) {
  const Type type = field.type();
  const auto fixed = [&](int size) -> Json {
    return {{"type", "fixed"}, {"name", Cat("fixed_", field.field_id)}, {"size", size}};
  };
  Json json;
  switch (type.id) {
    case TypeId::kDate:
      return {{"type", "int"}, {"logicalType", "date"}};
    case TypeId::kTime:
      return {{"type", "long"}, {"logicalType", "time-micros"}};
    case TypeId::kBinary:
      return "bytes";
    case TypeId::kFixed:
      return fixed(type.length);
    case TypeId::kUuid:
      json = fixed(16);
      json["logicalType"] = "uuid";
      return json;
    case TypeId::kDecimal:
      json = fixed(DecimalWidth(type.precision));
      json.update(
          {{"logicalType", "decimal"}, {"precision", type.precision}, {"scale", type.scale}});
      return json;
    case TypeId::kUnknown:
      if (field.transform.kind() == Transform::Kind::kVoid) return "int";
      throw UnsupportedError(Cat("Files partitioned by '", field.name, "' (",
                                 field.transform.name(),
                                 ") cannot be changed: its transform or its column is unknown."));
    default:
      if (!type.is_timestamp()) return ToString(WithoutDurations(type));
      return {{"type", "long"},
              {"logicalType", type.unit_nanos() == 1 ? "timestamp-nanos" : "timestamp-micros"},
              {"adjust-to-utc", type.is_zoned()}};
  }
}

std::string EntrySchema(const PartitionSpec& spec, int format_version) {
  Json partition = Json::array();
  std::set<std::string> names;
  for (const PartitionField& field : spec.fields) {
    std::string name = AvroName(field.name);
    while (!names.insert(name).second) name += '_';
    partition.push_back(OptionalField(name, field.field_id, PartitionAvroType(field)));
    if (name != field.name) partition.back()["iceberg-field-name"] = field.name;
  }
  Json file = Json::array(
      {RequiredField("content", 134, "int"), RequiredField("file_path", 100, "string"),
       RequiredField("file_format", 101, "string"),
       RequiredField("partition", 102, RecordType("r102", partition)),
       RequiredField("record_count", 103, "long"), RequiredField("file_size_in_bytes", 104, "long"),
       MapField("column_sizes", 108, 117, "long"), MapField("value_counts", 109, 119, "long"),
       MapField("null_value_counts", 110, 121, "long"),
       MapField("nan_value_counts", 137, 138, "long"), MapField("lower_bounds", 125, 126, "bytes"),
       MapField("upper_bounds", 128, 129, "bytes"), OptionalField("key_metadata", 131, "bytes"),
       OptionalField("split_offsets", 132, ListType(133, "long")),
       OptionalField("equality_ids", 135, ListType(136, "int")),
       OptionalField("sort_order_id", 140, "int"),
       OptionalField("referenced_data_file", 143, "string")});
  if (format_version >= 3) {
    file.push_back(OptionalField("first_row_id", 142, "long"));
    file.push_back(OptionalField("content_offset", 144, "long"));
    file.push_back(OptionalField("content_size_in_bytes", 145, "long"));
  }
  return Dump(RecordType(
      "manifest_entry",
      Json::array({RequiredField("status", 0, "int"), OptionalField("snapshot_id", 1, "long"),
                   OptionalField("sequence_number", 3, "long"),
                   OptionalField("file_sequence_number", 4, "long"),
                   RequiredField("data_file", 2, RecordType("r2", file))})));
}

std::string ListSchema(int format_version) {
  const Json summary =
      RecordType("r508", Json::array({RequiredField("contains_null", 509, "boolean"),
                                      OptionalField("contains_nan", 518, "boolean"),
                                      OptionalField("lower_bound", 510, "bytes"),
                                      OptionalField("upper_bound", 511, "bytes")}));
  Json fields = Json::array(
      {RequiredField("manifest_path", 500, "string"), RequiredField("manifest_length", 501, "long"),
       RequiredField("partition_spec_id", 502, "int"), RequiredField("content", 517, "int"),
       RequiredField("sequence_number", 515, "long"),
       RequiredField("min_sequence_number", 516, "long"),
       RequiredField("added_snapshot_id", 503, "long"),
       RequiredField("added_files_count", 504, "int"),
       RequiredField("existing_files_count", 505, "int"),
       RequiredField("deleted_files_count", 506, "int"),
       RequiredField("added_rows_count", 512, "long"),
       RequiredField("existing_rows_count", 513, "long"),
       RequiredField("deleted_rows_count", 514, "long"),
       OptionalField("partitions", 507, ListType(508, summary)),
       OptionalField("key_metadata", 519, "bytes")});
  if (format_version >= 3) fields.push_back(OptionalField("first_row_id", 520, "long"));
  return Dump(RecordType("manifest_file", fields));
}

void Put(std::string& out, int64_t value) { PutZigZag(out, value); }
void Put(std::string& out, const std::string& value) { PutAvroBytes(out, value); }
void PutFlag(std::string& out, bool value) { out += value ? '\1' : '\0'; }

// The branch of a union with null.
bool PutPresence(std::string& out, bool present) {
  PutZigZag(out, present ? 1 : 0);
  return present;
}

template <typename T>
void Put(std::string& out, const std::optional<T>& value) {
  if (PutPresence(out, value.has_value())) Put(out, *value);
}

template <typename Items, typename PutItem>
void PutArray(std::string& out, const Items& items, PutItem&& put_item) {
  if (!items.empty()) PutZigZag(out, std::ssize(items));
  for (const auto& item : items) put_item(item);
  PutZigZag(out, 0);
}

template <typename T>
void PutNumbers(std::string& out, const std::vector<T>& numbers) {
  if (PutPresence(out, !numbers.empty())) PutArray(out, numbers, [&](T item) { Put(out, item); });
}

const int64_t* Known(const int64_t& count) { return count >= 0 ? &count : nullptr; }
const std::string* Known(const std::optional<std::string>& bound) {
  return bound ? &*bound : nullptr;
}

template <typename Member>
void PutMetricMap(std::string& out, const std::vector<ColumnMetrics>& metrics, Member member) {
  std::vector<const ColumnMetrics*> known;
  for (const ColumnMetrics& column : metrics) {
    if (Known(column.*member) != nullptr) known.push_back(&column);
  }
  PutPresence(out, true);
  PutArray(out, known, [&](const ColumnMetrics* column) {
    Put(out, column->field_id);
    Put(out, *Known(column->*member));
  });
}

void PutPartitionValue(std::string& out, const Value& value, const Type& type) {
  if (!PutPresence(out, !IsNull(value))) return;
  if (const auto* integer = std::get_if<int64_t>(&value)) return Put(out, *integer);
  const std::string bytes = EncodeValue(value, type);
  if (type.id == TypeId::kString || type.id == TypeId::kBinary) return Put(out, bytes);
  if (type.id == TypeId::kDecimal) {
    const auto width = static_cast<size_t>(DecimalWidth(type.precision));
    if (bytes.size() > width) {
      throw SchemaMismatchError(Cat("The partition value ", FormatValue(value, type),
                                    " does not fit the type ", ToString(type), "."));
    }
    out.append(width - bytes.size(), std::get<Int128>(value) < 0 ? '\xFF' : '\0');
  }
  out += bytes;
}

void PutEntry(std::string& out, const ManifestEntry& entry,
              const std::vector<Type>& partition_types, int format_version) {
  const DataFile& file = *entry.file;
  Put(out, static_cast<int64_t>(entry.status));
  Put(out, file.snapshot_id);
  Put(out, file.sequence_number);
  Put(out, file.file_sequence_number);
  Put(out, static_cast<int64_t>(file.content));
  Put(out, file.path);
  Put(out, file.format);
  for (size_t i = 0; i < partition_types.size(); ++i) {
    PutPartitionValue(out, file.partition.at(i), partition_types[i]);
  }
  Put(out, file.record_count);
  Put(out, file.size_bytes);
  PutMetricMap(out, file.metrics, &ColumnMetrics::size_bytes);
  PutMetricMap(out, file.metrics, &ColumnMetrics::value_count);
  PutMetricMap(out, file.metrics, &ColumnMetrics::null_count);
  PutMetricMap(out, file.metrics, &ColumnMetrics::nan_count);
  PutMetricMap(out, file.metrics, &ColumnMetrics::lower);
  PutMetricMap(out, file.metrics, &ColumnMetrics::upper);
  Put(out, file.key_metadata);
  PutNumbers(out, file.split_offsets);
  PutNumbers(out, file.equality_ids);
  Put(out, file.sort_order_id);
  Put(out, file.referenced_data_file);
  if (format_version < 3) return;
  Put(out, file.first_row_id);
  Put(out, file.content_offset);
  Put(out, file.content_size_bytes);
}

void PutListEntry(std::string& out, const ManifestFile& manifest, int format_version) {
  Put(out, manifest.path);
  Put(out, manifest.length);
  Put(out, manifest.spec_id);
  Put(out, manifest.holds_deletes ? 1 : 0);
  Put(out, manifest.sequence_number);
  Put(out, manifest.min_sequence_number);
  Put(out, manifest.added_snapshot_id);
  for (const auto& counts : {manifest.file_counts, manifest.row_counts}) {
    for (const size_t status : {1, 0, 2}) Put(out, counts.at(status));
  }
  PutPresence(out, true);
  PutArray(out, manifest.partitions, [&](const PartitionSummary& summary) {
    PutFlag(out, summary.contains_null);
    if (PutPresence(out, summary.contains_nan.has_value())) PutFlag(out, *summary.contains_nan);
    Put(out, summary.lower);
    Put(out, summary.upper);
  });
  Put(out, manifest.key_metadata);
  if (format_version >= 3) Put(out, manifest.first_row_id);
}

std::string FormatIndexBounds(const ManifestFiles& manifests) {
  std::vector<std::string> items;
  for (const ManifestFile& manifest : manifests) {
    const auto& bounds = manifest.index_bounds;
    items.push_back(bounds ? Cat(bounds->field_id, ":", Hex(bounds->lower), ":", Hex(bounds->upper))
                           : "");
  }
  return Join(items, ",");
}

PartitionSummary Summarize(const ManifestEntries& entries, size_t index, const Type& type) {
  PartitionSummary summary{false, false};
  Value lower;
  Value upper;
  for (const ManifestEntry& entry : entries) {
    const Value& value = entry.file->partition.at(index);
    if (IsNull(value)) summary.contains_null = true;
    if (IsNan(value)) summary.contains_nan = true;
    if (IsNull(value) || IsNan(value)) continue;
    if (IsNull(lower) || value < lower) lower = value;
    if (IsNull(upper) || value > upper) upper = value;
  }
  if (IsNull(lower)) return summary;
  summary.lower = EncodeValue(lower == Value(0.0) ? Value(-0.0) : lower, type);
  summary.upper = EncodeValue(upper == Value(0.0) ? Value(0.0) : upper, type);
  return summary;
}

}  // namespace

std::string WriteManifest(const ManifestEntries& entries, const TableMetadata& metadata,
                          ManifestFile& manifest) {
  const PartitionSpec spec = metadata.Spec(manifest.spec_id);
  const int format_version = std::max(2, metadata.format_version);
  std::vector<Type> types;
  manifest.partitions.clear();
  for (const PartitionField& field : spec.fields) {
    types.push_back(field.type());
    manifest.partitions.push_back(Summarize(entries, types.size() - 1, types.back()));
  }
  manifest.CountEntries(entries);
  manifest.min_sequence_number = manifest.sequence_number;
  for (const auto& [status, file] : entries) {
    if (status == EntryStatus::kDeleted || !file->sequence_number) continue;
    manifest.min_sequence_number = std::min(manifest.min_sequence_number, *file->sequence_number);
  }
  // Readers bind the spec to this schema, so it must be one that has the spec's sources.
  int schema_id = metadata.schema->id();
  for (const PartitionField& field : spec.fields) {
    const auto holder = metadata.NewestSchemaWith(field.source_id);
    if (holder) schema_id = std::min(schema_id, holder->id());
  }
  const AvroHeader header = {
      {"schema", std::string(FindItem(metadata.schemas, schema_id)->text.view())},
      {"schema-id", std::to_string(schema_id)},
      {"partition-spec", Dump(SpecToJson(spec)["fields"])},
      {"partition-spec-id", std::to_string(spec.id)},
      {"format-version", std::to_string(format_version)},
      {"content", manifest.holds_deletes ? "deletes" : "data"}};
  std::string bytes = WriteAvroFile(
      EntrySchema(spec, format_version), header, entries.size(),
      [&](size_t i, std::string& out) { PutEntry(out, entries[i], types, format_version); });
  manifest.length = std::ssize(bytes);
  return bytes;
}

std::string WriteManifestList(const ManifestFiles& manifests, const Snapshot& snapshot,
                              int format_version) {
  AvroHeader header = {
      {"snapshot-id", std::to_string(snapshot.id)},
      {"parent-snapshot-id", snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null"},
      {"sequence-number", std::to_string(snapshot.sequence_number)},
      {"format-version", std::to_string(std::max(2, format_version))}};
  if (snapshot.first_row_id) header["first-row-id"] = std::to_string(*snapshot.first_row_id);
  if (std::ranges::any_of(manifests,
                          [](const auto& item) { return item.index_bounds.has_value(); }))
    header[kIndexBoundsKey] = FormatIndexBounds(manifests);
  return WriteAvroFile(
      ListSchema(format_version), header, manifests.size(),
      [&](size_t i, std::string& out) { PutListEntry(out, manifests[i], format_version); });
}

}  // namespace intarsia
