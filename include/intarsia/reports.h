// What the calls in table.h return.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "intarsia/message.h"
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
  bool duplicate = false;           // The batch id was already committed.
  std::optional<std::string> note;  // On derived columns that the source held, and on patches.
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
  int64_t patch_files = 0;
  int64_t patch_file_bytes = 0;
  std::optional<std::string> note;  // Says so if other engines do not see the values yet.
};

struct SetColumnsReport : UpdateReport {
  std::vector<std::string> columns_added;
};

struct BackfillReport : UpdateReport {
  int64_t rows_computed = 0;  // A row counts again if a rival has changed its inputs.
  int64_t rows_reused = 0;    // Their values come from an earlier run, or followed a moved row.
  int64_t rows_failed = 0;
};

struct DeriveReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  bool dry_run = false;
  std::map<std::string, int64_t> rows_computed;  // For each derived column.
  std::optional<Message> note;                   // On what is still stale, and on pending patches.
};

struct UpsertReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  int64_t rows_inserted = 0;
  int64_t rows_updated = 0;
  int64_t rows_deleted = 0;
  int64_t rows_dropped = 0;         // Of the source, because a later one has their key.
  bool duplicate = false;           // The batch id was already committed.
  std::optional<std::string> note;  // Says so if other engines do not see the values yet.
};

// A row that was written is committed, dropped or refused, or is still in the buffer.
struct WriterStats {
  int64_t rows_written = 0;
  int64_t rows_committed = 0;
  int64_t rows_replaced = 0;  // By a committed row, in the buffer or in the table.
  int64_t rows_dropped = 0;
  int64_t rows_refused = 0;
};

struct FoldReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  int64_t patches_folded = 0;
  int64_t rows = 0;  // A row counts once for each patch that sets it.
  int64_t segments_rewritten = 0;
  int64_t source_file_bytes = 0;
  int64_t replacement_file_bytes = 0;
  int64_t bytes_copied = 0;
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

struct OptimizeReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  int64_t files_removed = 0;
  int64_t files_added = 0;
  int64_t delete_files_removed = 0;
  int64_t patches_folded = 0;
  int64_t rows = 0;  // In the new files.
  int64_t source_file_bytes = 0;
  int64_t replacement_file_bytes = 0;
};

struct UnusedFile {
  std::string path;
  int64_t size_bytes = 0;
  std::string reason;
};

struct VacuumReport {
  uint64_t version = 0;
  bool applied = false;  // The files were deleted.
  std::vector<UnusedFile> files;
  int64_t file_size_bytes = 0;
};

// Of a dry run, it says what would go.
struct EraseReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  bool dry_run = false;
  bool no_op = false;              // No trace of a matching row was found.
  int64_t rows_erased = 0;         // Of the current state.
  std::vector<std::string> tags;   // Each has moved to a copy of its state.
  std::vector<int64_t> snapshots;  // Expired.
  std::vector<std::string> files;  // Deleted. Manifests and indexes are not listed.
  int64_t file_size_bytes = 0;
  std::optional<Message> note;
};

// The sizes of the files in the table's folder. The parts add up to the total.
struct DiskUsage {
  uint64_t version = 0;
  int64_t total_bytes = 0;
  int64_t live_bytes = 0;     // The current state's data, delete and patch files, less the next.
  int64_t dead_bytes = 0;     // Inside those: dropped columns, and chunks that were replaced.
  int64_t history_bytes = 0;  // What only untagged earlier states need.
  // What the current state does not need. A file counts for the newest tag or branch that has it.
  std::map<std::string, int64_t> tag_bytes;
  int64_t metadata_bytes = 0;
  int64_t stray_bytes = 0;
  int64_t other_bytes = 0;  // The user's own files.
  // By "live", "dead", "history", "tags", "metadata" and "strays".
  std::map<std::string, Message> freed_by;
};

struct MaintainReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  std::vector<std::string> steps;      // Those that had work to do, by the names of their switches.
  int64_t rows_deleted = 0;            // By retention.
  std::optional<DeriveReport> derive;  // Only if something was stale.
  std::optional<FoldReport> fold;
  std::optional<OptimizeReport> optimize;
  std::optional<ExpireReport> expiry;
  std::optional<Message> note;  // Why nothing may expire, or a derived column stays stale.
};

struct Problem {
  std::string path;  // Empty if no one file is at fault.
  Message message;
};

struct VerifyReport {
  uint64_t version = 0;
  bool deep = false;
  bool ok = false;
  int64_t snapshots = 0;
  // Over all kept snapshots, with each file counted once.
  int64_t files = 0;
  int64_t rows = 0;
  int64_t file_size_bytes = 0;
  std::vector<Problem> problems;
  std::vector<Message> notes;  // On damaged indexes, which make no answer wrong.
};

struct UpgradeReport {
  bool dry_run = false;
  // Of "iceberg-format", "format", "adopt-catalog", "adopt-index", "last-values", "optimize",
  // "head".
  std::vector<std::string> steps;
  uint64_t version_before = 0;
  std::optional<int64_t> snapshot_before;  // What to roll back to.
  uint64_t committed_version = 0;
  std::optional<int64_t> keep_snapshots_until_ms;
};

struct RollbackReport {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  std::optional<int64_t> snapshot_before;  // What to roll back to, to undo this.
  int64_t snapshot_id = 0;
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
  std::optional<std::string> call;    // As Python names it. Unknown for other engines' commits.
  std::vector<std::string> columns;   // Those that it set in existing rows.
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
  int64_t pending_patches = 0;  // Files.
  int64_t patch_file_bytes = 0;
  std::optional<std::string> note;  // Says so if other engines do not see some values yet.
  // "last_values" and "head": each is "current", "stale", "missing" or "damaged".
  std::map<std::string, std::string> indexes;
  std::map<std::string, std::string> descriptions;  // By column. A nested field is "a.b".
};

}  // namespace intarsia
