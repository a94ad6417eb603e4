// What one commit does, as data.
#pragma once

#include <optional>
#include <set>
#include <string>
#include "iceberg/updates.h"
#include "scan/file_changes.h"

namespace intarsia {

struct Changes {
  MetadataUpdates updates;  // Applied before the snapshot is added.
  // The commit adds a snapshot if this is set: "append", "overwrite", "replace" or "delete".
  std::string operation;
  FileChanges files;
  Properties summary;
  // Of an append: whole rows, among them the newest that it gives each entity.
  std::optional<std::vector<Arrays>> newest_rows;

  // The snapshot's manifests say nothing of the values in files that are gone.
  bool erases = false;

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

}  // namespace intarsia
