// How a table's rows are laid out in files: partition specs and sort orders.
#pragma once

#include <string>
#include <vector>

#include "iceberg/json.h"
#include "iceberg/transform.h"

namespace intarsia {

inline constexpr int kFirstPartitionFieldId = 1000;

struct PartitionField {
  int source_id = 0;
  int field_id = 0;
  std::string name;
  Transform transform;
  Type source_type;  // From the newest schema that has the source; kUnknown if none does.

  Type type() const { return transform.ResultType(source_type); }
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;

  bool is_unpartitioned() const;
  // "site=a+b/ts_day=2024-03-01/", escaped, or empty.
  std::string FolderOf(const Values& partition) const;
};

struct SortField {
  int source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
};

struct SortOrder {
  int id = 0;
  std::vector<SortField> fields;
};

// These throw Malformed. The spec's source types are left for the caller to fill in.
PartitionSpec SpecFromJson(const Json& json);
SortOrder SortOrderFromJson(const Json& json);
Json SpecToJson(const PartitionSpec& spec);
Json SortOrderToJson(const SortOrder& order);

// From the terms that users write: "day(ts)", "bucket(16, id)", "site", and for sorting
// "ts desc nulls last". These throw InputError, or SchemaMismatchError for a column that does not
// fit.
PartitionSpec ParsePartitionTerms(const std::vector<std::string>& terms, const Schema& schema,
                                  int spec_id);
SortOrder ParseSortTerms(const std::vector<std::string>& terms, const Schema& schema);
// Checks what can be checked of a term before there is a schema.
void CheckTermSyntax(const std::string& term);

std::vector<std::string> ToTerms(const PartitionSpec& spec, const Schema& schema);
std::vector<std::string> ToTerms(const SortOrder& order, const Schema& schema);

}  // namespace intarsia
