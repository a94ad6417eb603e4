// The catalog of a table whose commits go through a catalog service: REST, SQL, Glue, Hive.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "intarsia/catalog.h"

namespace intarsia {

class ServiceCatalog : public Catalog {
 public:
  ServiceCatalog(std::shared_ptr<CatalogClient> client, std::shared_ptr<Storage> storage)
      : client_(std::move(client)), storage_(std::move(storage)) {}

  StoredTable Load() { return Describe(client_->Load("")); }

  std::shared_ptr<Storage> storage() const override { return storage_; }
  StoredTable Reload(const StoredTable& known) override;
  std::optional<StoredTable> LoadVersion(const StoredTable& known, uint64_t version) override;
  void ConfirmNewest(const StoredTable& base) override;
  StoredTable Commit(const StoredTable& base, const CommitRequest& request) override;

 private:
  StoredTable Describe(CatalogClient::Entry entry) const;
  StoredTable DescribeSuccessor(const StoredTable& known, CatalogClient::Entry entry) const;
  // The newest version, unless the catalog cannot say.
  std::optional<StoredTable> LookAgain(const StoredTable& base);

  std::shared_ptr<CatalogClient> client_;
  std::shared_ptr<Storage> storage_;
};

// The earlier metadata files, oldest first.
std::vector<std::string> LoggedFiles(const TableMetadata& metadata);

}  // namespace intarsia
