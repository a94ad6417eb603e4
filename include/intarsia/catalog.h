// A catalog knows each table's current metadata and swaps it atomically.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "intarsia/storage.h"

namespace intarsia {

struct TableMetadata;

// Parses the text of a metadata file; `location` names it in errors.
std::shared_ptr<const TableMetadata> ParseTableMetadata(std::string json,
                                                        const std::string& location);

// One version of a table, as its catalog holds it.
struct StoredTable {
  std::string root;
  std::string metadata_location;
  uint64_t version = 0;  // 0 for a metadata file with no version in its name, which is read-only
  std::shared_ptr<const TableMetadata> metadata;
  // The table probably belongs to another catalog, which will not see our commits.
  bool other_catalog = false;
};

// Two JSON arrays, in the terms of the Iceberg REST specification's CommitTableRequest.
struct CommitRequest {
  std::string requirements;
  std::string updates;
};

class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::shared_ptr<Storage> storage() const = 0;

  // The newest version of the table that `known` is a version of.
  virtual StoredTable Reload(const StoredTable& known) = 0;

  // An earlier version, if its metadata file is still kept.
  virtual std::optional<StoredTable> LoadVersion(const StoredTable& known, uint64_t version) = 0;

  // Commits the next version after `base`. Throws ConflictError if another commit came first and
  // CommitUnknownError if the outcome is unknown. Any other error means that nothing was committed.
  virtual StoredTable Commit(const StoredTable& base, const CommitRequest& request) = 0;

  // Commits a whole metadata document as the next version, with the outcomes of Commit. Catalogs
  // that only take updates keep this default, which throws UnsupportedError.
  virtual StoredTable Replace(const StoredTable& base, const TableMetadata& next);
};

// The steps of finding a table's metadata in its folder. `location` is the table folder or its
// metadata folder.

// The number in version-hint.text, if the file exists and holds one.
std::optional<uint64_t> ReadVersionHint(const std::string& location,
                                        Storage& storage = *LocalStorage());

// The path of the newest metadata file. Throws TableNotFoundError if there is none, and
// CorruptTableError if the table has forked.
std::string FindLatestMetadata(const std::string& location, Storage& storage = *LocalStorage());

// The JSON text of a metadata file, plain or gzipped, after checking that it is one.
std::string ReadMetadataFile(const std::string& path, Storage& storage = *LocalStorage());

}  // namespace intarsia
