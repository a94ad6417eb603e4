// Which earlier metadata files a table that is opened by path keeps, and pruning the others.
#pragma once

#include <optional>
#include <string>

#include "iceberg/metadata.h"
#include "intarsia/catalog.h"

namespace intarsia {

// Adds `base` to the metadata log of the version that follows it, and cuts that log.
void LogPreviousVersion(TableMetadata& next, const StoredTable& base);

// `oldest` is the lowest version that may still have a file, if all files are named vN. Returns the
// same for the next call.
uint64_t PruneOldVersions(Storage& storage, const StoredTable& newest,
                          std::optional<uint64_t> oldest);

// The text of a metadata file, unless it is missing or has been emptied.
std::optional<std::string> ReadUnlessPruned(Storage& storage, const std::string& path);

}  // namespace intarsia
