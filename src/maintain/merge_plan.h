// Choosing the files that are worth merging, so that no row is rewritten again and again.
#pragma once

#include <vector>
#include "scan/plan.h"

namespace intarsia {

// Files that a merge wrote end in this. It tells them from those that have never been merged.
inline constexpr const char* kMergedSuffix = "-merged.parquet";

// Whether the table has an order, and the file is not known to be in it.
bool IsUnsorted(const TableState& state, const DataFile& file);

// Late rows and corrections meet the newest rows of a series, and each rewrites a whole file. So
// beside a writer, no file may grow much larger than all that is newer.
enum class NewestFiles : uint8_t { kMerge, kKeepSmall };

// Each group lies in one partition, and is to be rewritten as one sorted run.
std::vector<FileVersions> PlanMerges(const TableState& state, const FileVersions& versions,
                                     int64_t target_bytes,
                                     NewestFiles newest = NewestFiles::kMerge);

}  // namespace intarsia
