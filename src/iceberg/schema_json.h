// Schemas and name mappings as JSON. The readers throw Malformed.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "iceberg/json.h"
#include "iceberg/types.h"

namespace intarsia {

std::shared_ptr<const Schema> SchemaFromJson(const Json& json);
Json SchemaToJson(const Schema& schema);

// Gives field ids to the columns of files that have none. One level of schema.name-mapping.default.
struct NameMapping {
  std::optional<int> field_id;
  std::unordered_map<std::string, std::shared_ptr<const NameMapping>> children;

  const NameMapping* Find(const std::string& name) const;
};

NameMapping NameMappingFromJson(const Json& json);

// Adds the names of `fields` to a mapping. A name that already leads to another id is left alone,
// since older files rely on it.
void ExtendNameMapping(Json& mapping, const Fields& fields);

}  // namespace intarsia
