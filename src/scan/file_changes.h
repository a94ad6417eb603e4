// What some work makes of file versions.
#pragma once

#include <string>
#include <vector>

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

int64_t TotalBytes(const DataFiles& files);
int64_t TotalBytes(const FileVersions& versions);  // Of the data files alone.

}  // namespace intarsia
