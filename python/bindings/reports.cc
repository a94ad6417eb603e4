#include "reports.h"

namespace intarsia::python {

nb::dict ToDict(const IndexSpec& index) {
  nb::dict fields;
  fields["index_column"] = index.index_column;
  fields["index_type"] = index.index_type;
  fields["index_granularity"] = index.index_granularity;
  fields["entity_columns"] = index.entity_columns;
  fields["timezone"] = index.timezone;
  return fields;
}

nb::dict ToDict(const AppendReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["row_count"] = report.row_count;
  fields["row_group_count"] = report.row_group_count;
  fields["files"] = report.files;
  fields["file_size_bytes"] = report.file_size_bytes;
  fields["duplicate"] = report.duplicate;
  return fields;
}

nb::dict ToDict(const UpdateReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["rows_updated"] = report.rows_updated;
  fields["no_op"] = report.no_op;
  fields["mode"] = report.mode;
  fields["segments_rewritten"] = report.segments_rewritten;
  fields["source_file_bytes"] = report.source_file_bytes;
  fields["replacement_file_bytes"] = report.replacement_file_bytes;
  fields["bytes_copied"] = report.bytes_copied;
  fields["bytes_encoded"] = report.bytes_encoded;
  fields["patch_files"] = report.patch_files;
  fields["patch_file_bytes"] = report.patch_file_bytes;
  fields["note"] = report.note;
  return fields;
}

nb::dict ToDict(const RetypeReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["segments_rewritten"] = report.segments_rewritten;
  fields["bytes_copied"] = report.bytes_copied;
  fields["bytes_encoded"] = report.bytes_encoded;
  return fields;
}

nb::dict ToDict(const ExpireReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["dry_run"] = report.dry_run;
  fields["snapshots"] = report.snapshots;
  fields["files"] = report.files;
  fields["file_size_bytes"] = report.file_size_bytes;
  return fields;
}

nb::dict ToDict(const SnapshotInfo& snapshot) {
  nb::dict fields;
  fields["snapshot_id"] = snapshot.snapshot_id;
  fields["parent_id"] = snapshot.parent_id;
  fields["version"] = snapshot.version;
  fields["timestamp_ms"] = snapshot.timestamp_ms;
  fields["operation"] = snapshot.operation;
  fields["added_rows"] = snapshot.added_rows;
  fields["deleted_rows"] = snapshot.deleted_rows;
  fields["total_rows"] = snapshot.total_rows;
  fields["refs"] = snapshot.refs;
  return fields;
}

nb::dict ToDict(const TableInfo& info) {
  nb::dict fields;
  fields["name"] = info.name;
  fields["root"] = info.root;
  fields["version"] = info.version;
  fields["metadata_location"] = info.metadata_location;
  fields["format_version"] = info.format_version;
  fields["table_format"] = info.table_format;
  fields["reader_features"] = info.reader_features;
  fields["schema"] = info.schema;
  fields["index"] = info.index;
  fields["partition_by"] = info.partition_by;
  fields["sort_by"] = info.sort_by;
  fields["snapshot_id"] = info.snapshot_id;
  fields["snapshots"] = info.snapshots;
  fields["rows"] = info.rows;
  fields["files"] = info.files;
  fields["delete_files"] = info.delete_files;
  fields["size_bytes"] = info.size_bytes;
  fields["pending_patches"] = info.pending_patches;
  fields["patch_file_bytes"] = info.patch_file_bytes;
  fields["note"] = info.note;
  fields["indexes"] = info.indexes;
  return fields;
}

nb::dict ToDict(const UpsertReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["rows_inserted"] = report.rows_inserted;
  fields["rows_updated"] = report.rows_updated;
  fields["rows_deleted"] = report.rows_deleted;
  fields["duplicate"] = report.duplicate;
  return fields;
}

nb::dict ToDict(const FoldReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["patches_folded"] = report.patches_folded;
  fields["rows"] = report.rows;
  fields["segments_rewritten"] = report.segments_rewritten;
  fields["source_file_bytes"] = report.source_file_bytes;
  fields["replacement_file_bytes"] = report.replacement_file_bytes;
  fields["bytes_copied"] = report.bytes_copied;
  fields["bytes_encoded"] = report.bytes_encoded;
  return fields;
}

nb::dict ToDict(const OptimizeReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["files_removed"] = report.files_removed;
  fields["files_added"] = report.files_added;
  fields["delete_files_removed"] = report.delete_files_removed;
  fields["patches_folded"] = report.patches_folded;
  fields["rows"] = report.rows;
  fields["source_file_bytes"] = report.source_file_bytes;
  fields["replacement_file_bytes"] = report.replacement_file_bytes;
  return fields;
}

nb::dict ToDict(const UnusedFile& file) {
  nb::dict fields;
  fields["path"] = LenientText(file.path);
  fields["size_bytes"] = file.size_bytes;
  fields["reason"] = file.reason;
  return fields;
}

nb::dict ToDict(const VacuumReport& report) {
  nb::dict fields;
  fields["version"] = report.version;
  fields["applied"] = report.applied;
  fields["files"] = report.files;
  fields["file_size_bytes"] = report.file_size_bytes;
  return fields;
}

nb::dict ToDict(const MaintainReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["steps"] = report.steps;
  fields["rows_deleted"] = report.rows_deleted;
  fields["fold"] = report.fold;
  fields["optimize"] = report.optimize;
  fields["expiry"] = report.expiry;
  fields["note"] = report.note;
  return fields;
}

nb::dict ToDict(const Problem& problem) {
  nb::dict fields;
  fields["path"] = LenientText(problem.path);
  fields["message"] = LenientText(problem.message);
  return fields;
}

nb::dict ToDict(const VerifyReport& report) {
  nb::dict fields;
  fields["version"] = report.version;
  fields["deep"] = report.deep;
  fields["ok"] = report.ok;
  fields["snapshots"] = report.snapshots;
  fields["files"] = report.files;
  fields["rows"] = report.rows;
  fields["file_size_bytes"] = report.file_size_bytes;
  fields["problems"] = report.problems;
  fields["notes"] = report.notes;
  return fields;
}

nb::dict ToDict(const UpgradeReport& report) {
  nb::dict fields;
  fields["dry_run"] = report.dry_run;
  fields["steps"] = report.steps;
  fields["version_before"] = report.version_before;
  fields["snapshot_before"] = report.snapshot_before;
  fields["committed_version"] = report.committed_version;
  fields["keep_snapshots_until_ms"] = report.keep_snapshots_until_ms;
  return fields;
}

nb::dict ToDict(const RollbackReport& report) {
  nb::dict fields;
  fields["starting_version"] = report.starting_version;
  fields["committed_version"] = report.committed_version;
  fields["snapshot_before"] = report.snapshot_before;
  fields["snapshot_id"] = report.snapshot_id;
  return fields;
}

nb::dict ToDict(const ScanFile& file) {
  nb::dict fields;
  fields["path"] = file.path;
  fields["row_count"] = file.row_count;
  fields["size_bytes"] = file.size_bytes;
  fields["delete_files"] = file.delete_files;
  fields["patch_files"] = file.patch_files;
  return fields;
}

}  // namespace intarsia::python
