#include "iceberg/updates.h"

#include <set>

#include "base/clock.h"
#include "iceberg/schema_json.h"

namespace intarsia {
namespace {

void AddItem(MetadataItems& items, const Json& json, const char* id_key) {
  const auto id = Get<int64_t>(json, id_key);
  if (FindItem(items, id) != nullptr) throw Malformed(Cat("the ", id_key, " ", id, " is taken"));
  items.push_back({id, JsonText(Dump(json))});
}

// -1 means the item that was added last.
int ChosenId(const MetadataItems& items, const Json& update, const char* key) {
  const int id = Get<int>(update, key);
  return id == -1 && !items.empty() ? static_cast<int>(items.back().id) : id;
}

std::set<int64_t> IdsOf(const Json& update, const char* key) {
  std::set<int64_t> ids;
  for (const Json& id : GetArray(update, key)) ids.insert(As<int64_t>(id, key));
  return ids;
}

// Java's catalogs keep no two equal items, and then know of no item that was "added last".
std::optional<int> FindEqual(const MetadataItems& items, size_t size_bytes,
                             const std::function<bool(const Json&)>& is_equal) {
  for (const MetadataItem& item : items) {
    // Text is never shorter than its compact form, which spares parsing most of a growing history.
    if (item.text.view().size() >= size_bytes && is_equal(item.text.Parse()))
      return static_cast<int>(item.id);
  }
  return std::nullopt;
}

int NextId(const MetadataItems& items, int first) {
  for (const MetadataItem& item : items) first = std::max(first, static_cast<int>(item.id) + 1);
  return first;
}

void ApplyAddSnapshot(TableMetadata& metadata, const Json& json, int64_t base_time_ms) {
  const Snapshot snapshot = SnapshotFromJson(json);
  AddItem(metadata.snapshots, json, "snapshot-id");
  metadata.last_sequence_number = std::max(metadata.last_sequence_number, snapshot.sequence_number);
  // One that is dated back is not on main.
  if (snapshot.timestamp_ms >= base_time_ms) metadata.last_updated_ms = snapshot.timestamp_ms;
  metadata.next_row_id += snapshot.added_rows.value_or(0);
}

void ApplySetRef(TableMetadata& metadata, const Json& update) {
  const auto name = Get<std::string>(update, "ref-name");
  const SnapshotRef ref = RefFromJson(update);
  if (name == kMainBranch && metadata.current_snapshot_id() != ref.snapshot_id) {
    const Json entry = {{"timestamp-ms", metadata.last_updated_ms},
                        {"snapshot-id", ref.snapshot_id}};
    metadata.snapshot_log.push_back({metadata.last_updated_ms, JsonText(Dump(entry))});
  }
  metadata.refs[name] = ref;
}

void ApplyRemoveSnapshots(TableMetadata& metadata, const std::set<int64_t>& ids) {
  std::erase_if(metadata.snapshots,
                [&](const MetadataItem& item) { return ids.contains(item.id); });
  std::erase_if(metadata.refs,
                [&](const auto& ref) { return ids.contains(ref.second.snapshot_id); });
  // A log with a hole would answer "as of" a time inside it with the wrong snapshot.
  MetadataItems log;
  for (MetadataItem& entry : metadata.snapshot_log) {
    const bool removed = ids.contains(entry.text.IntegerMember("snapshot-id").value_or(-1));
    log.push_back(std::move(entry));
    if (removed) log.clear();
  }
  metadata.snapshot_log = std::move(log);
  for (auto& [key, text] : metadata.other_members) {
    if (key != "statistics" && key != "partition-statistics") continue;
    const Json files = text.Parse();
    Json kept = Json::array();
    for (const Json& file : files) {
      if (!ids.contains(Get<int64_t>(file, "snapshot-id"))) kept.push_back(file);
    }
    text = JsonText(Dump(kept));
  }
}

bool ApplyShapeUpdate(TableMetadata& metadata, const std::string& action, const Json& update) {
  if (action == "upgrade-format-version") {
    metadata.format_version = Get<int>(update, "format-version");
    if (metadata.uuid.empty()) metadata.uuid = RandomUuid();
  } else if (action == "add-schema") {
    AddItem(metadata.schemas, Member(update, "schema"), "schema-id");
    metadata.last_column_id = std::max(metadata.last_column_id, Get<int>(update, "last-column-id"));
  } else if (action == "set-current-schema") {
    metadata.schema = metadata.FindSchema(ChosenId(metadata.schemas, update, "schema-id"));
    if (!metadata.schema) throw Malformed("the new current schema does not exist");
  } else if (action == "remove-schemas") {
    const auto ids = IdsOf(update, "schema-ids");
    std::erase_if(metadata.schemas,
                  [&](const MetadataItem& item) { return ids.contains(item.id); });
  } else if (action == "add-spec") {
    AddItem(metadata.specs, Member(update, "spec"), "spec-id");
    for (const PartitionField& field : SpecFromJson(Member(update, "spec")).fields) {
      metadata.last_partition_id = std::max(metadata.last_partition_id, field.field_id);
    }
  } else if (action == "set-default-spec") {
    metadata.default_spec_id = ChosenId(metadata.specs, update, "spec-id");
  } else if (action == "add-sort-order") {
    AddItem(metadata.sort_orders, Member(update, "sort-order"), "order-id");
  } else if (action == "set-default-sort-order") {
    metadata.default_sort_order_id = ChosenId(metadata.sort_orders, update, "sort-order-id");
  } else {
    return false;
  }
  return true;
}

void ApplyUpdate(TableMetadata& metadata, const Json& update, int64_t base_time_ms) {
  const auto action = Get<std::string>(update, "action");
  if (action == "add-snapshot") {
    ApplyAddSnapshot(metadata, Member(update, "snapshot"), base_time_ms);
  } else if (action == "set-snapshot-ref") {
    ApplySetRef(metadata, update);
  } else if (action == "remove-snapshot-ref") {
    metadata.refs.erase(Get<std::string>(update, "ref-name"));
  } else if (action == "remove-snapshots") {
    ApplyRemoveSnapshots(metadata, IdsOf(update, "snapshot-ids"));
  } else if (action == "set-properties") {
    for (const auto& [key, value] : Member(update, "updates").items()) {
      metadata.properties[key] = As<std::string>(value, key);
    }
  } else if (action == "remove-properties") {
    for (const Json& key : GetArray(update, "removals")) {
      metadata.properties.erase(As<std::string>(key, "removals"));
    }
  } else if (!ApplyShapeUpdate(metadata, action, update)) {
    throw Malformed(Cat("the update '", action, "' is not supported"));
  }
}

Json Assertion(const char* type, const char* key, Json value) {
  return {{"type", type}, {key, std::move(value)}};
}

}  // namespace

void MetadataUpdates::UpgradeFormat(int format_version) {
  updates_.push_back({{"action", "upgrade-format-version"}, {"format-version", format_version}});
}

int MetadataUpdates::AddSchema(const TableMetadata& base, const Schema& schema,
                               int last_column_id) {
  Json json = SchemaToJson(schema);
  const auto is_equal = [&](const Json& stored) {
    const Json other = SchemaToJson(*SchemaFromJson(stored));
    return other["fields"] == json["fields"] &&
           GetArray(other, "identifier-field-ids") == GetArray(json, "identifier-field-ids");
  };
  if (const auto id = FindEqual(base.schemas, Dump(json["fields"]).size(), is_equal)) return *id;
  const int id = NextId(base.schemas, 0);
  json["schema-id"] = id;
  updates_.push_back(
      {{"action", "add-schema"}, {"schema", std::move(json)}, {"last-column-id", last_column_id}});
  return id;
}

int MetadataUpdates::SetSchema(const TableMetadata& base, const Schema& schema,
                               int last_column_id) {
  const int id = AddSchema(base, schema, last_column_id);
  const bool is_new = FindItem(base.schemas, id) == nullptr;
  updates_.push_back({{"action", "set-current-schema"}, {"schema-id", is_new ? -1 : id}});
  return id;
}

void MetadataUpdates::AddSpec(const PartitionSpec& spec) {
  updates_.push_back({{"action", "add-spec"}, {"spec", SpecToJson(spec)}});
}

void MetadataUpdates::SetSpec(const PartitionSpec& spec) {
  AddSpec(spec);
  updates_.push_back({{"action", "set-default-spec"}, {"spec-id", -1}});
}

void MetadataUpdates::SetSortOrder(const TableMetadata& base, const SortOrder& order) {
  Json json = SortOrderToJson(order);
  const auto id = FindEqual(base.sort_orders, 0, [&](const Json& stored) {
    return SortOrderToJson(SortOrderFromJson(stored))["fields"] == json["fields"];
  });
  if (!id) {
    json["order-id"] = order.fields.empty() ? 0 : NextId(base.sort_orders, 1);
    updates_.push_back({{"action", "add-sort-order"}, {"sort-order", std::move(json)}});
  }
  updates_.push_back({{"action", "set-default-sort-order"}, {"sort-order-id", id.value_or(-1)}});
}

void MetadataUpdates::SetProperty(const std::string& key, const std::optional<std::string>& value) {
  if (value) {
    updates_.push_back({{"action", "set-properties"}, {"updates", Json::object({{key, *value}})}});
  } else {
    updates_.push_back({{"action", "remove-properties"}, {"removals", Json::array({key})}});
  }
}

void MetadataUpdates::AddSnapshot(const Snapshot& snapshot) {
  updates_.push_back({{"action", "add-snapshot"}, {"snapshot", SnapshotToJson(snapshot)}});
}

void MetadataUpdates::RemoveSnapshots(const std::vector<int64_t>& ids) {
  updates_.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", ids}});
}

void MetadataUpdates::RemoveSchemas(const std::vector<int>& ids) {
  updates_.push_back({{"action", "remove-schemas"}, {"schema-ids", ids}});
}

void MetadataUpdates::SetRef(const std::string& name, const SnapshotRef& ref) {
  Json& update = updates_.emplace_back(RefToJson(ref));
  update["action"] = "set-snapshot-ref";
  update["ref-name"] = name;
}

void MetadataUpdates::RemoveRef(const std::string& name) {
  updates_.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", name}});
}

CommitRequest MetadataUpdates::ToRequest(const TableMetadata& base) const {
  Json requirements = Json::array(
      {Assertion("assert-table-uuid", "uuid", base.uuid),
       Assertion("assert-current-schema-id", "current-schema-id", base.schema->id()),
       Assertion("assert-last-assigned-field-id", "last-assigned-field-id", base.last_column_id),
       Assertion("assert-default-spec-id", "default-spec-id", base.default_spec_id)});
  std::set<std::string> refs = {kMainBranch};
  for (const auto& [name, ref] : base.refs) refs.insert(name);
  for (const Json& update : updates_) {
    if (const auto name = GetOptional<std::string>(update, "ref-name")) refs.insert(*name);
  }
  for (const std::string& name : refs) {
    const auto ref = base.refs.find(name);
    requirements.push_back(Assertion("assert-ref-snapshot-id", "ref", name));
    requirements.back()["snapshot-id"] =
        ref == base.refs.end() ? Json() : Json(ref->second.snapshot_id);
  }
  return {Dump(requirements), Dump(updates_)};
}

TableMetadata MetadataUpdates::ApplyTo(const TableMetadata& base) const {
  return ApplyUpdates(base, updates_);
}

TableMetadata ApplyUpdates(const TableMetadata& base, const Json& updates) {
  TableMetadata next = base;
  next.last_updated_ms = NextChangeTimeMs(base);
  for (const Json& update : AsArray(updates, "updates"))
    ApplyUpdate(next, update, base.last_updated_ms);
  return next;
}

int64_t NextChangeTimeMs(const TableMetadata& base) {
  const int64_t last_logged = base.snapshot_log.empty() ? 0 : base.snapshot_log.back().id;
  return std::max({NowMs(), base.last_updated_ms, last_logged});
}

}  // namespace intarsia
