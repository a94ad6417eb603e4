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
  // We committed this version by path, and its file was then like this.
  std::optional<FileStatus> as_committed;
};

// Two JSON arrays, in the terms of the Iceberg REST specification's CommitTableRequest.
struct CommitRequest {
  std::string requirements;
  std::string updates;
  // Catalog::ConfirmNewest passed a moment ago, so Commit need not do the same again.
  bool base_is_confirmed = false;
};

class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::shared_ptr<Storage> storage() const = 0;

  // The newest version of the table that `known` is a version of.
  virtual StoredTable Reload(const StoredTable& known) = 0;

  // An earlier version, if its metadata file is still kept.
  virtual std::optional<StoredTable> LoadVersion(const StoredTable& known, uint64_t version) = 0;

  // Throws UnsupportedError, before any work is done, if commits would not be safe.
  virtual void CheckCanCommit(const StoredTable& /*known*/) {}

  // Throws ConflictError if `base` is known not to be the newest version. On an object store it is
  // called while a commit's last files are uploaded, to save Commit a round trip.
  virtual void ConfirmNewest(const StoredTable& /*base*/) {}

  // Commits the next version after `base`. Throws ConflictError if another commit came first and
  // CommitUnknownError if the outcome is unknown. Any other error means that nothing was committed.
  virtual StoredTable Commit(const StoredTable& base, const CommitRequest& request) = 0;

  // Commits a whole metadata document as the next version, with the outcomes of Commit. Catalogs
  // that only take updates keep this default, which throws UnsupportedError.
  virtual StoredTable Replace(const StoredTable& base, const TableMetadata& next);

  // Deletes old metadata files. It is called with no lock held, once `newest` is durable.
  virtual void PruneMetadata(const StoredTable& /*newest*/) {}
};

// One table of a catalog service. Implement it for the service's client; Table::OpenInCatalog adds
// the versions, and finds out what became of a commit. Calls come from several threads.
class CatalogClient {
 public:
  struct Entry {
    std::string metadata_location;
    std::string metadata_json;  // If empty, the file is read.
  };

  enum class Outcome : uint8_t {
    kCommitted,
    kConflict,  // A requirement failed.
    kRefused,   // It certainly was not carried out, for another reason.
    kUnknown,
  };

  struct Reply {
    Outcome outcome = Outcome::kUnknown;
    Entry entry;          // If it was committed.
    std::string message;  // If not.
  };

  virtual ~CatalogClient() = default;

  // The newest version. If its file is `known_location`, the JSON is not used.
  virtual Entry Load(const std::string& known_location) = 0;
  virtual Reply Commit(const CommitRequest& request) = 0;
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
