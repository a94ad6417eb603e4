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
  return fields;
}

nb::dict ToDict(const ScanFile& file) {
  nb::dict fields;
  fields["path"] = file.path;
  fields["row_count"] = file.row_count;
  fields["size_bytes"] = file.size_bytes;
  fields["delete_files"] = file.delete_files;
  return fields;
}

}  // namespace intarsia::python
