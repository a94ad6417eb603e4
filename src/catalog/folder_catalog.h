// The catalog of tables that are known by their folder alone.
#pragma once

#include <memory>
#include <string>

#include "catalog/metadata_folder.h"
#include "iceberg/metadata.h"
#include "intarsia/catalog.h"

namespace intarsia {

class FolderCatalog : public Catalog {
 public:
  explicit FolderCatalog(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}

  // `location` is absolute: a table folder, its metadata folder or a metadata file.
  StoredTable Load(const std::string& location);
  // Commits version 1 in the metadata's location. Throws TableExistsError.
  StoredTable Create(const TableMetadata& metadata);

  std::shared_ptr<Storage> storage() const override { return storage_; }
  StoredTable Reload(const StoredTable& known) override;
  std::optional<StoredTable> LoadVersion(const StoredTable& known, uint64_t version) override;
  StoredTable Commit(const StoredTable& base, const CommitRequest& request) override;
  StoredTable Replace(const StoredTable& base, const TableMetadata& next) override;

 private:
  StoredTable LoadFile(const std::string& path, bool has_hint);
  StoredTable LoadNewest(MetadataListing listing, const StoredTable* known);
  void ConfirmNewest(const StoredTable& base, const MetadataListing& listing);
  bool Publish(const std::string& folder, uint64_t version, const std::string& text);
  void AdvanceHint(const MetadataListing& listing, uint64_t version);
  void PruneOldVersions(const MetadataListing& listing, const StoredTable& committed);

  std::shared_ptr<Storage> storage_;
};

}  // namespace intarsia
