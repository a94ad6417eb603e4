#include "iceberg/metadata.h"

#include <ranges>

#include "base/hash.h"
#include "iceberg/schema_json.h"
#include "intarsia/catalog.h"

namespace intarsia {
namespace {

template <typename T>
void SetIfPresent(Json& json, const char* key, const std::optional<T>& value) {
  if (value) json[key] = *value;
}

// Some writers give numbers and booleans without their quotes.
Properties PropertiesFromJson(const Json& json) {
  Properties properties;
  if (json.is_null()) return properties;
  if (!json.is_object()) throw Malformed("a set of properties is not an object");
  for (const auto& [key, value] : json.items()) {
    if (!value.is_null())
      properties[key] = value.is_string() ? value.get<std::string>() : Dump(value);
  }
  return properties;
}

// Hands out the members of the document one by one; what is left over is kept as it is.
class MemberReader {
 public:
  explicit MemberReader(const JsonText& document) {
    for (auto& [key, text] : document.Members()) members_.insert_or_assign(key, std::move(text));
  }

  Json Take(const std::string& key) {
    const auto node = members_.extract(key);
    return node ? node.mapped().Parse() : Json();
  }

  template <typename T>
  T Take(const std::string& key, std::optional<T> fallback = std::nullopt) {
    const Json value = Take(key);
    if (!value.is_null()) return As<T>(value, key);
    if (!fallback) throw Malformed(Cat("'", key, "' is missing"));
    return *fallback;
  }

  MetadataItems TakeItems(const std::string& key, std::string_view id_key) {
    MetadataItems items;
    const auto node = members_.extract(key);
    if (!node) return items;
    for (JsonText& text : node.mapped().Elements()) {
      const auto id = text.IntegerMember(id_key);
      if (!id) throw Malformed(Cat("an entry of '", key, "' has no '", id_key, "'"));
      items.push_back({*id, std::move(text)});
    }
    return items;
  }

  std::map<std::string, JsonText> TakeRest() { return std::move(members_); }

 private:
  std::map<std::string, JsonText> members_;
};

const MetadataItem& RequireItem(const MetadataItems& items, int64_t id, std::string_view kind) {
  const MetadataItem* item = FindItem(items, id);
  if (item == nullptr) throw Malformed(Cat("it has no ", kind, " with the id ", id));
  return *item;
}

// An item's id is found without parsing it. The parser finds another if the key occurs twice.
Json ParseItem(const MetadataItem& item, const char* id_key) {
  Json json = item.text.Parse();
  if (Get<int64_t>(json, id_key) != item.id)
    throw Malformed(Cat("an entry has two of '", id_key, "'"));
  return json;
}

// The next commit adds to it.
int64_t TakeCounter(MemberReader& members, const std::string& key, bool is_required) {
  const auto value =
      members.Take<int64_t>(key, is_required ? std::nullopt : std::optional<int64_t>(0));
  if (value < 0 || value > (int64_t{1} << 62)) throw Malformed(Cat("'", key, "' is out of range"));
  return value;
}

void ReadSchemas(MemberReader& members, TableMetadata& metadata) {
  metadata.schemas = members.TakeItems("schemas", "schema-id");
  Json only = members.Take("schema");
  if (metadata.schemas.empty() && only.is_object()) {
    only["schema-id"] = GetOptional<int>(only, "schema-id").value_or(0);
    metadata.schemas.push_back({only["schema-id"].get<int>(), JsonText(Dump(only))});
  }
  if (metadata.schemas.empty()) throw Malformed("'schemas' is missing");
  const auto id = members.Take<int64_t>(
      "current-schema-id", metadata.format_version == 1 ? metadata.schemas.back().id : -1);
  metadata.schema =
      SchemaFromJson(ParseItem(RequireItem(metadata.schemas, id, "schema"), "schema-id"));
}

void ReadLayout(MemberReader& members, TableMetadata& metadata) {
  metadata.specs = members.TakeItems("partition-specs", "spec-id");
  const Json only = members.Take("partition-spec");
  if (metadata.specs.empty() && metadata.format_version == 1) {
    const Json spec = {{"spec-id", 0}, {"fields", only.is_null() ? Json::array() : only}};
    metadata.specs.push_back({0, JsonText(Dump(SpecToJson(SpecFromJson(spec))))});
  }
  metadata.default_spec_id = members.Take<int>("default-spec-id", 0);
  RequireItem(metadata.specs, metadata.default_spec_id, "partition spec");
  for (const MetadataItem& item : metadata.specs) {
    for (const PartitionField& field : SpecFromJson(ParseItem(item, "spec-id")).fields) {
      metadata.last_partition_id = std::max(metadata.last_partition_id, field.field_id);
    }
  }
  metadata.last_partition_id = members.Take<int>("last-partition-id", metadata.last_partition_id);
  metadata.sort_orders = members.TakeItems("sort-orders", "order-id");
  if (metadata.sort_orders.empty()) {
    metadata.sort_orders.push_back({0, JsonText(Dump(SortOrderToJson({})))});
  }
  metadata.default_sort_order_id = members.Take<int>("default-sort-order-id", 0);
}

void ReadSnapshots(MemberReader& members, TableMetadata& metadata) {
  metadata.snapshots = members.TakeItems("snapshots", "snapshot-id");
  metadata.snapshot_log = members.TakeItems("snapshot-log", "timestamp-ms");
  const Json refs = members.Take("refs");
  for (const auto& [name, ref] : refs.items()) metadata.refs[name] = RefFromJson(ref);
  const auto current = members.Take<int64_t>("current-snapshot-id", -1);
  if (current != -1) metadata.refs.try_emplace(kMainBranch, SnapshotRef{current});
  if (current != metadata.current_snapshot_id().value_or(-1)) {
    throw Malformed("'current-snapshot-id' and the branch main name different snapshots");
  }
  for (const auto& [name, ref] : metadata.refs) {
    RequireItem(metadata.snapshots, ref.snapshot_id, "snapshot");
  }
}

void AppendItems(std::string& out, std::string_view key, const MetadataItems& items) {
  size_t size = out.size() + key.size() + 8;
  for (const MetadataItem& item : items) size += item.text.view().size() + 1;
  out.reserve(size);
  out += Cat(",\"", key, "\":[");
  for (const MetadataItem& item : items) {
    if (&item != items.data()) out += ',';
    out += item.text.view();
  }
  out += ']';
}

}  // namespace

std::optional<int64_t> Snapshot::SummaryNumber(const std::string& key) const {
  const auto found = summary.find(key);
  return found == summary.end() ? std::nullopt : ParseInteger(found->second);
}

Snapshot SnapshotFromJson(const Json& json) {
  Snapshot snapshot{Get<int64_t>(json, "snapshot-id"),
                    GetOptional<int64_t>(json, "parent-snapshot-id"),
                    GetOptional<int64_t>(json, "sequence-number").value_or(0),
                    Get<int64_t>(json, "timestamp-ms")};
  if (json.contains("manifest-list") || !json.contains("manifests")) {
    snapshot.manifest_list = Get<std::string>(json, "manifest-list");
  }
  for (const Json& path : GetArray(json, "manifests")) {
    snapshot.manifests.push_back(As<std::string>(path, "manifests"));
  }
  snapshot.summary = PropertiesFromJson(json.value("summary", Json()));
  snapshot.schema_id = GetOptional<int>(json, "schema-id");
  snapshot.first_row_id = GetOptional<int64_t>(json, "first-row-id");
  snapshot.added_rows = GetOptional<int64_t>(json, "added-rows");
  return snapshot;
}

Json SnapshotToJson(const Snapshot& snapshot) {
  Json json = {{"snapshot-id", snapshot.id},
               {"sequence-number", snapshot.sequence_number},
               {"timestamp-ms", snapshot.timestamp_ms},
               {"manifest-list", snapshot.manifest_list},
               {"summary", snapshot.summary}};
  SetIfPresent(json, "parent-snapshot-id", snapshot.parent_id);
  SetIfPresent(json, "schema-id", snapshot.schema_id);
  SetIfPresent(json, "first-row-id", snapshot.first_row_id);
  SetIfPresent(json, "added-rows", snapshot.added_rows);
  return json;
}

SnapshotRef RefFromJson(const Json& json) {
  return {Get<int64_t>(json, "snapshot-id"), AsciiLower(Get<std::string>(json, "type")) == "branch",
          GetOptional<int64_t>(json, "min-snapshots-to-keep"),
          GetOptional<int64_t>(json, "max-snapshot-age-ms"),
          GetOptional<int64_t>(json, "max-ref-age-ms")};
}

Json RefToJson(const SnapshotRef& ref) {
  Json json = {{"snapshot-id", ref.snapshot_id}, {"type", ref.is_branch ? "branch" : "tag"}};
  SetIfPresent(json, "min-snapshots-to-keep", ref.min_snapshots_to_keep);
  SetIfPresent(json, "max-snapshot-age-ms", ref.max_snapshot_age_ms);
  SetIfPresent(json, "max-ref-age-ms", ref.max_ref_age_ms);
  return json;
}

const MetadataItem* FindItem(const MetadataItems& items, int64_t id) {
  for (const MetadataItem& item : std::views::reverse(items)) {
    if (item.id == id) return &item;
  }
  return nullptr;
}

std::optional<int64_t> TableMetadata::current_snapshot_id() const {
  const auto main = refs.find(kMainBranch);
  return main == refs.end() ? std::nullopt : std::optional(main->second.snapshot_id);
}

std::optional<Snapshot> TableMetadata::FindSnapshot(std::optional<int64_t> id) const {
  const MetadataItem* item = id ? FindItem(snapshots, *id) : nullptr;
  if (item == nullptr) return std::nullopt;
  return WhileReading("metadata file", file,
                      [&] { return SnapshotFromJson(ParseItem(*item, "snapshot-id")); });
}

std::vector<Snapshot> TableMetadata::AllSnapshots() const {
  return WhileReading("metadata file", file, [&] {
    std::vector<Snapshot> all;
    for (const MetadataItem& item : snapshots)
      all.push_back(SnapshotFromJson(ParseItem(item, "snapshot-id")));
    return all;
  });
}

std::optional<int64_t> TableMetadata::SnapshotIdAsOf(int64_t time_ms) const {
  for (const MetadataItem& entry : std::views::reverse(snapshot_log)) {
    if (entry.id > time_ms) continue;
    return WhileReading("metadata file", file,
                        [&] { return Get<int64_t>(entry.text.Parse(), "snapshot-id"); });
  }
  return std::nullopt;
}

std::shared_ptr<const Schema> TableMetadata::FindSchema(int id) const {
  if (schema && id == schema->id()) return schema;
  const MetadataItem* item = FindItem(schemas, id);
  if (item == nullptr) return nullptr;
  return WhileReading("metadata file", file,
                      [&] { return SchemaFromJson(ParseItem(*item, "schema-id")); });
}

std::shared_ptr<const Schema> TableMetadata::NewestSchemaWith(int field_id) const {
  if (schema->FindRoute(field_id) != nullptr) return schema;
  for (const MetadataItem& item : std::views::reverse(schemas)) {
    auto older = FindSchema(static_cast<int>(item.id));
    if (older && older->FindRoute(field_id) != nullptr) return older;
  }
  return nullptr;
}

PartitionSpec TableMetadata::Spec(int id) const {
  PartitionSpec spec = WhileReading("metadata file", file, [&] {
    return SpecFromJson(RequireItem(specs, id, "partition spec").text.Parse());
  });
  for (PartitionField& field : spec.fields) {
    if (const auto holder = NewestSchemaWith(field.source_id)) {
      field.source_type = holder->FindRoute(field.source_id)->field->type;
    }
  }
  return spec;
}

SortOrder TableMetadata::DefaultSortOrder() const {
  if (default_sort_order_id == 0) return {};
  return WhileReading("metadata file", file, [&] {
    return SortOrderFromJson(
        RequireItem(sort_orders, default_sort_order_id, "sort order").text.Parse());
  });
}

std::optional<std::string> TableMetadata::Property(const std::string& key) const {
  const auto found = properties.find(key);
  return found == properties.end() ? std::nullopt : std::optional(found->second);
}

TableMetadata MetadataFromJson(std::string text, const std::string& file) {
  TableMetadata metadata{file, HashBytes(text)};
  MemberReader members{JsonText(std::move(text))};
  metadata.format_version = members.Take<int>("format-version");
  if (metadata.format_version < 1) throw Malformed("'format-version' is below 1");
  if (metadata.format_version > 3) {
    throw UnsupportedError(Cat(file, " has Iceberg format version ", metadata.format_version,
                               "; versions 1 to 3 are supported. Upgrade Intarsia."),
                           file);
  }
  metadata.uuid = members.Take<std::string>("table-uuid", "");
  metadata.location = members.Take<std::string>("location");
  metadata.last_sequence_number =
      TakeCounter(members, "last-sequence-number", metadata.format_version >= 2);
  metadata.next_row_id = TakeCounter(members, "next-row-id", metadata.format_version >= 3);
  metadata.last_updated_ms = members.Take<int64_t>("last-updated-ms");
  metadata.last_column_id = members.Take<int>("last-column-id");
  metadata.properties = PropertiesFromJson(members.Take("properties"));
  metadata.metadata_log = members.TakeItems("metadata-log", "timestamp-ms");
  ReadSchemas(members, metadata);
  ReadLayout(members, metadata);
  ReadSnapshots(members, metadata);
  metadata.other_members = members.TakeRest();
  return metadata;
}

std::string MetadataToJson(const TableMetadata& metadata) {
  Json json = {{"format-version", metadata.format_version},
               {"location", metadata.location},
               {"last-updated-ms", metadata.last_updated_ms},
               {"last-column-id", metadata.last_column_id},
               {"last-partition-id", metadata.last_partition_id},
               {"current-schema-id", metadata.schema->id()},
               {"default-spec-id", metadata.default_spec_id},
               {"default-sort-order-id", metadata.default_sort_order_id},
               {"properties", metadata.properties},
               {"refs", Json::object()}};
  if (!metadata.uuid.empty()) json["table-uuid"] = metadata.uuid;
  if (metadata.format_version == 1) {
    json["schema"] = SchemaToJson(*metadata.schema);
    json["partition-spec"] = SpecToJson(metadata.Spec(metadata.default_spec_id))["fields"];
  } else {
    json["last-sequence-number"] = metadata.last_sequence_number;
  }
  if (metadata.format_version >= 3) json["next-row-id"] = metadata.next_row_id;
  // Older readers need -1 for "none", which format 3 forbids.
  json["current-snapshot-id"] = metadata.format_version < 3 ? Json(-1) : Json();
  SetIfPresent(json, "current-snapshot-id", metadata.current_snapshot_id());
  for (const auto& [name, ref] : metadata.refs) json["refs"][name] = RefToJson(ref);

  std::string out = Dump(json);
  out.pop_back();
  AppendItems(out, "schemas", metadata.schemas);
  AppendItems(out, "partition-specs", metadata.specs);
  AppendItems(out, "sort-orders", metadata.sort_orders);
  AppendItems(out, "snapshots", metadata.snapshots);
  AppendItems(out, "snapshot-log", metadata.snapshot_log);
  AppendItems(out, "metadata-log", metadata.metadata_log);
  for (const auto& [key, text] : metadata.other_members)
    out += Cat(",", Dump(key), ":", text.view());
  out += '}';
  return out;
}

std::shared_ptr<const TableMetadata> ParseTableMetadata(std::string json,
                                                        const std::string& location) {
  return WhileReading("metadata file", location, [&] {
    return std::make_shared<const TableMetadata>(MetadataFromJson(std::move(json), location));
  });
}

}  // namespace intarsia
