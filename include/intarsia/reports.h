// What the calls in table.h return.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "intarsia/options.h"

namespace intarsia {

// The versions are equal when nothing was committed.
struct AppendReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  int64_t row_count = 0;
  int64_t row_group_count = 0;
  std::vector<std::string> files;
  int64_t file_size_bytes = 0;
  bool duplicate = false;  // The batch id was already committed.
};

struct UpdateReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  int64_t rows_updated = 0;
  bool no_op = false;
  std::string mode = "rewrite";
  int64_t segments_rewritten = 0;      // Data files.
  int64_t source_file_bytes = 0;       // Whole sizes of the old files
  int64_t replacement_file_bytes = 0;  // and of the new ones.
  int64_t bytes_copied = 0;            // Column chunks that were never decoded.
  int64_t bytes_encoded = 0;
};

struct RetypeReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  int64_t segments_rewritten = 0;
  int64_t bytes_copied = 0;
  int64_t bytes_encoded = 0;
};

struct ExpireReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  bool dry_run = false;
  std::vector<int64_t> snapshots;
  std::vector<std::string> files;  // Deleted, or to be deleted in a dry run.
  int64_t file_size_bytes = 0;
};

struct SnapshotInfo {
  int64_t snapshot_id = 0;
  std::optional<int64_t> parent_id;
  std::optional<uint64_t> version;  // Unknown for other engines' snapshots once metadata is pruned.
  int64_t timestamp_ms = 0;
  std::string operation;
  std::optional<int64_t> added_rows;
  std::optional<int64_t> deleted_rows;
  std::optional<int64_t> total_rows;  // In data files, before merge-on-read deletes.
  std::vector<std::string> refs;      // The branches and tags that point here.
};

struct TableInfo {
  std::string name;
  std::string root;
  uint64_t version = 0;
  std::string metadata_location;
  int format_version = 0;                   // Iceberg's.
  std::optional<std::string> table_format;  // Intarsia's; none for a plain Iceberg table.
  std::vector<std::string> reader_features;
  std::shared_ptr<arrow::Schema> schema;
  std::optional<IndexSpec> index;
  std::vector<std::string> partition_by;
  std::vector<std::string> sort_by;
  std::optional<int64_t> snapshot_id;
  int64_t snapshots = 0;
  int64_t rows = 0;
  int64_t files = 0;
  int64_t delete_files = 0;
  int64_t size_bytes = 0;
};

}  // namespace intarsia
