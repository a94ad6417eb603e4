// Tables kept at <warehouse>/<namespace>/<name>, as Spark's Hadoop catalog keeps them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "intarsia/table.h"

namespace intarsia {

// A name is one folder: it has no slash and does not begin with a dot (InputError). Nothing
// outside the warehouse is reachable through one, even by a link.
class FilesystemCatalog {
 public:
  explicit FilesystemCatalog(const std::string& warehouse,
                             std::shared_ptr<Storage> storage = LocalStorage());

  const std::string& warehouse() const { return warehouse_; }

  // Throws TableExistsError where a table exists, also in a race.
  Table CreateTable(const std::string& name_space, const std::string& name,
                    const arrow::Schema& schema, const CreateTableOptions& options = {});
  Table LoadTable(const std::string& name_space, const std::string& name) const;
  bool TableExists(const std::string& name_space, const std::string& name) const;
  std::string TableLocation(const std::string& name_space, const std::string& name) const;
  std::vector<std::string> ListTables(const std::string& name_space) const;
  std::vector<std::string> ListNamespaces() const;
  // Deletes the table's folder, and nothing outside it. This cannot be undone.
  void DropTable(const std::string& name_space, const std::string& name);

 private:
  std::string warehouse_;
  std::shared_ptr<Storage> storage_;
};

}  // namespace intarsia
