#include "intarsia/catalog.h"

#include "bindings.h"
#include "intarsia/filesystem_catalog.h"

namespace intarsia::python {
namespace {

Table CreateTable(FilesystemCatalog& catalog, const std::string& name_space,
                  const std::string& name, const std::shared_ptr<arrow::Schema>& schema,
                  const std::vector<std::string>& partition_by,
                  const std::vector<std::string>& sort_by, const std::vector<std::string>& keys,
                  const Properties& properties, int format_version) {
  const CreateTableOptions options{{partition_by, properties, format_version}, sort_by, keys};
  return catalog.CreateTable(name_space, name, *schema, options);
}

}  // namespace

void BindCatalog(nb::module_& module) {
  nb::class_<FilesystemCatalog>(module, "FilesystemCatalog")
      .def("__init__",
           [](FilesystemCatalog* self, const std::string& warehouse, const StorageRef& storage) {
             new (self) FilesystemCatalog(warehouse, storage.storage);
           })
      .def("warehouse", &FilesystemCatalog::warehouse)
      .def("create_table", &CreateTable, WithoutGil())
      .def("load_table", &FilesystemCatalog::LoadTable, WithoutGil())
      .def("table_exists", &FilesystemCatalog::TableExists, WithoutGil())
      .def("table_location", &FilesystemCatalog::TableLocation, WithoutGil())
      .def("list_tables", &FilesystemCatalog::ListTables, WithoutGil())
      .def("list_namespaces", &FilesystemCatalog::ListNamespaces, WithoutGil())
      .def("drop_table", &FilesystemCatalog::DropTable, WithoutGil());

  module.def(
      "read_version_hint",
      [](const std::string& location, const StorageRef& files) {
        return ReadVersionHint(location, *files.storage);
      },
      WithoutGil());
  module.def(
      "find_latest_metadata",
      [](const std::string& location, const StorageRef& files) {
        return FindLatestMetadata(location, *files.storage);
      },
      WithoutGil());
  module.def(
      "read_metadata_file",
      [](const std::string& path, const StorageRef& files) {
        return ReadMetadataFile(path, *files.storage);
      },
      WithoutGil());
}

}  // namespace intarsia::python
