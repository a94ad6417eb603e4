// The table metadata file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/json.h"
#include "iceberg/layout.h"
#include "iceberg/types.h"
#include "intarsia/options.h"

namespace intarsia {

inline constexpr const char* kMainBranch = "main";

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent_id;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  std::string manifest_list;
  std::vector<std::string> manifests;  // Early format 1 tables list them here instead.
  Properties summary;
  std::optional<int> schema_id;
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> added_rows;

  std::optional<int64_t> SummaryNumber(const std::string& key) const;
};

Snapshot SnapshotFromJson(const Json& json);
Json SnapshotToJson(const Snapshot& snapshot);

// An age that no reference reaches, and that no engine overflows with.
inline constexpr int64_t kForEverMs = int64_t{1} << 44;

struct SnapshotRef {
  int64_t snapshot_id = 0;
  bool is_branch = true;
  std::optional<int64_t> min_snapshots_to_keep;
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int64_t> max_ref_age_ms;
};

SnapshotRef RefFromJson(const Json& json);
Json RefToJson(const SnapshotRef& ref);

// An element of one of the metadata's lists. It stays text until it is needed, so that a commit
// neither parses nor formats the table's history, and loses nothing that we do not understand.
struct MetadataItem {
  int64_t id;
  JsonText text;
};
using MetadataItems = std::vector<MetadataItem>;

const MetadataItem* FindItem(const MetadataItems& items, int64_t id);

// Members that read items throw CorruptTableError.
struct TableMetadata {
  std::string file;        // Where it was read from, for errors.
  uint64_t file_hash = 0;  // Of that file's text.

  int format_version = 2;
  std::string uuid;
  std::string location;
  int64_t last_sequence_number = 0;
  int64_t last_updated_ms = 0;
  int last_column_id = 0;
  int last_partition_id = kFirstPartitionFieldId - 1;
  int64_t next_row_id = 0;
  int default_spec_id = 0;
  int default_sort_order_id = 0;
  std::shared_ptr<const Schema> schema;  // The current one.
  Properties properties;
  std::map<std::string, SnapshotRef> refs;

  MetadataItems schemas;
  MetadataItems specs;
  MetadataItems sort_orders;
  MetadataItems snapshots;
  MetadataItems snapshot_log;  // By timestamp.
  MetadataItems metadata_log;  // By timestamp.
  std::map<std::string, JsonText> other_members;

  std::optional<int64_t> current_snapshot_id() const;
  std::optional<Snapshot> FindSnapshot(std::optional<int64_t> id) const;
  std::vector<Snapshot> AllSnapshots() const;
  // The snapshot that was current at that time, by the snapshot log.
  std::optional<int64_t> SnapshotIdAsOf(int64_t time_ms) const;
  std::shared_ptr<const Schema> FindSchema(int id) const;
  // Any field that a schema has had, as the newest one has it, with the structs above it.
  std::shared_ptr<const Schema> NewestSchemaWith(int field_id) const;
  PartitionSpec Spec(int id) const;
  SortOrder DefaultSortOrder() const;
  std::optional<std::string> Property(const std::string& key) const;
};

// Throws Malformed, or UnsupportedError for a newer format.
TableMetadata MetadataFromJson(std::string text, const std::string& file);
std::string MetadataToJson(const TableMetadata& metadata);

}  // namespace intarsia
