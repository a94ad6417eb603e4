// What one commit does, as data.
#pragma once

#include <optional>
#include <set>
#include <string>
#include "iceberg/updates.h"
#include "scan/plan.h"

namespace intarsia {

// What a backfill's function has done for some files.
struct ComputedRows {
  int64_t computed = 0;
  int64_t reused = 0;
  std::vector<int64_t> failed;  // Their positions in their files.
  std::string failure;          // Describes one of those, if its error is known.
};

// What becomes of the files. The work on each file version yields one, and they are added up.
struct FileChanges {
  DataFiles added;       // Data and delete files.
  FileVersions removed;  // Each takes along its patches, and the deletes that apply to it alone.
  DataFiles superseded;  // Delete files that are no longer needed.
  DataFiles added_patches;
  DataFiles dropped_patches;

  // For reports.
  int64_t rows_set = 0;
  int64_t rows_removed = 0;
  int64_t bytes_copied = 0;
  int64_t bytes_encoded = 0;
  ComputedRows computed;

  void Add(const FileChanges& more);
  bool empty() const;
};

struct Changes {
  MetadataUpdates updates;  // Applied before the snapshot is added.
  // The commit adds a snapshot if this is set: "append", "overwrite", "replace" or "delete".
  std::string operation;
  FileChanges files;
  Properties summary;
  // Of an append: whole rows, among them the newest that it gives each entity.
  std::optional<std::vector<Arrays>> newest_rows;

  // With a batch id in the summary.
  std::optional<uint32_t> batch_rows_hash;
  // A name for the new snapshot.
  std::optional<std::string> tag;

  // A kept snapshot that becomes current again. With an operation, the new one builds on it.
  std::optional<Snapshot> restored;

  // A whole document, in place of all the above.
  std::optional<TableMetadata> replacement;
  // The staged files that `updates` or `replacement` name.
  std::set<std::string> named_files;
};

int64_t TotalBytes(const DataFiles& files);
int64_t TotalBytes(const FileVersions& versions);  // Of the data files alone.

}  // namespace intarsia
