// The catalog of tables that are known by their folder alone.
#pragma once

#include <atomic>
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
  void CheckCanCommit(const StoredTable& known) override;
  void ConfirmNewest(const StoredTable& base) override;
  StoredTable Commit(const StoredTable& base, const CommitRequest& request) override;
  StoredTable Replace(const StoredTable& base, const TableMetadata& next) override;
  void PruneMetadata(const StoredTable& newest) override;

 private:
  StoredTable LoadFile(const std::string& path, bool has_hint);
  std::optional<StoredTable> LoadUnlessPruned(const std::string& path, bool has_hint);
  StoredTable LoadNewest(MetadataListing listing, const StoredTable* known);
  bool IsStillNewest(const StoredTable& known);
  void RequireConditionalWrites(const std::string& root);
  StoredTable CommitAfter(const StoredTable& base, const TableMetadata& next,
                          bool base_is_confirmed);
  void RefuseRivalCatalog(const MetadataListing& listing);
  bool IsStillThere(const StoredTable& base);
  bool Publish(const std::string& folder, uint64_t version, const std::string& text);

  std::shared_ptr<Storage> storage_;
  std::atomic<bool> conditions_hold_ = false;
  // What the last listing showed. Versions with a catalog's names are found only by listing again.
  std::atomic<bool> must_list_ = true;
  std::atomic<uint64_t> oldest_version_ = 1;
  // Of the names of a catalog's files that were found to be older than ours.
  std::atomic<uint64_t> harmless_names_hash_ = 0;
};

// Throws CorruptTableError if we committed this version and another engine has written over it.
void RequireOwnCommitStands(Storage& storage, const StoredTable& table);

}  // namespace intarsia
