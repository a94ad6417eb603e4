#include "iceberg/schema_json.h"

#include <unordered_set>

namespace intarsia {
namespace {

Type TypeFromJson(const Json& json);

std::string DefaultText(const Json& field, const char* key) {
  const auto found = field.find(key);
  return found == field.end() || found->is_null() ? "" : Dump(*found);
}

Fields FieldsFromJson(const Json& json) {
  Fields fields;
  for (const Json& field : AsArray(Member(json, "fields"), "fields")) {
    fields.push_back({Get<int>(field, "id"), Get<std::string>(field, "name"),
                      Get<bool>(field, "required"), TypeFromJson(Member(field, "type")),
                      GetOptional<std::string>(field, "doc").value_or(""),
                      DefaultText(field, "initial-default"), DefaultText(field, "write-default")});
  }
  return fields;
}

// A list's element, or a map's key or value.
Field ChildFromJson(const Json& json, const std::string& name) {
  return {Get<int>(json, (name + "-id").c_str()), name,
          name == "key" || Get<bool>(json, (name + "-required").c_str()),
          TypeFromJson(Member(json, name.c_str()))};
}

Type TypeFromJson(const Json& json) {
  if (json.is_string()) return ParsePrimitiveType(json.get_ref<const std::string&>());
  const auto kind = Get<std::string>(json, "type");
  Type type;
  if (kind == "struct") {
    type.id = TypeId::kStruct;
    type.fields = FieldsFromJson(json);
  } else if (kind == "list") {
    type.id = TypeId::kList;
    type.fields.push_back(ChildFromJson(json, "element"));
  } else if (kind == "map") {
    type.id = TypeId::kMap;
    type.fields.push_back(ChildFromJson(json, "key"));
    type.fields.push_back(ChildFromJson(json, "value"));
  } else {
    throw Malformed(Cat("'", kind, "' is not an Iceberg type"));
  }
  return type;
}

Json TypeToJson(const Type& type);

Json StructToJson(const Fields& fields) {
  Json json = {{"type", "struct"}, {"fields", Json::array()}};
  for (const Field& field : fields) {
    Json& item = json["fields"].emplace_back();
    item["id"] = field.id;
    item["name"] = field.name;
    item["required"] = field.required;
    item["type"] = TypeToJson(field.type);
    if (!field.doc.empty()) item["doc"] = field.doc;
    if (!field.initial_default.empty()) item["initial-default"] = ParseJson(field.initial_default);
    if (!field.write_default.empty()) item["write-default"] = ParseJson(field.write_default);
  }
  return json;
}

Json TypeToJson(const Type& type) {
  if (!type.is_nested()) return ToString(WithoutDurations(type));
  if (type.id == TypeId::kStruct) return StructToJson(type.fields);
  Json json = {{"type", type.id == TypeId::kList ? "list" : "map"}};
  for (const Field& child : type.fields) {
    json[child.name] = TypeToJson(child.type);
    json[child.name + "-id"] = child.id;
    if (child.name != "key") json[child.name + "-required"] = child.required;
  }
  return json;
}

}  // namespace

std::shared_ptr<const Schema> SchemaFromJson(const Json& json) {
  std::vector<int> identifier_ids;
  for (const Json& id : GetArray(json, "identifier-field-ids")) {
    identifier_ids.push_back(As<int>(id, "identifier-field-ids"));
  }
  Fields fields = FieldsFromJson(json);
  std::unordered_set<int> ids;
  VisitFields(fields, [&](const Field& field) {
    if (!ids.insert(field.id).second) throw Malformed(Cat("two fields have the id ", field.id));
  });
  return std::make_shared<Schema>(GetOptional<int>(json, "schema-id").value_or(0),
                                  std::move(fields), std::move(identifier_ids));
}

Json SchemaToJson(const Schema& schema) {
  Json json = StructToJson(schema.fields());
  json["schema-id"] = schema.id();
  if (!schema.identifier_ids().empty()) json["identifier-field-ids"] = schema.identifier_ids();
  return json;
}

const NameMapping* NameMapping::Find(const std::string& name) const {
  const auto found = children.find(name);
  return found == children.end() ? nullptr : found->second.get();
}

NameMapping NameMappingFromJson(const Json& json) {
  NameMapping mapping;
  for (const Json& entry : AsArray(json, "name mapping")) {
    auto child = std::make_shared<NameMapping>(NameMappingFromJson(GetArray(entry, "fields")));
    child->field_id = GetOptional<int>(entry, "field-id");
    for (const Json& name : GetArray(entry, "names")) {
      mapping.children.emplace(As<std::string>(name, "names"), child);
    }
  }
  return mapping;
}

void ExtendNameMapping(Json& mapping, const Fields& fields) {
  const NameMapping before = NameMappingFromJson(mapping);
  std::unordered_map<int, size_t> entry_of_id;
  for (size_t i = 0; i < mapping.size(); ++i) {
    if (const auto id = GetOptional<int>(mapping[i], "field-id")) entry_of_id[*id] = i;
  }
  for (const Field& field : fields) {
    const auto [position, is_new] = entry_of_id.emplace(field.id, mapping.size());
    if (is_new) mapping.push_back({{"field-id", field.id}, {"names", Json::array()}});
    Json& entry = mapping[position->second];
    if (before.Find(field.name) == nullptr) entry["names"].push_back(field.name);
    if (!field.type.is_nested()) continue;
    if (!entry["fields"].is_array()) entry["fields"] = Json::array();
    ExtendNameMapping(entry["fields"], field.type.fields);
  }
}

}  // namespace intarsia
