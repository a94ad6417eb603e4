// What one commit does, as data.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "iceberg/updates.h"
#include "scan/plan.h"

namespace intarsia {

struct Changes {
  MetadataUpdates updates;  // Applied before the snapshot is added.

  // The commit adds a snapshot if this is set: "append", "overwrite" or "delete".
  std::string operation;
  DataFiles added;       // Data and delete files.
  FileVersions removed;  // Each takes along the deletes that apply to it alone.
  DataFiles superseded;  // Delete files that the added ones make needless.
  Properties summary;

  // A whole document, in place of all the above, and the staged files that it names.
  std::optional<TableMetadata> replacement;
  std::set<std::string> replacement_files;
};

}  // namespace intarsia
