#include "intarsia/table.h"

#include "bindings.h"
#include "intarsia/filesystem_catalog.h"
#include "streams.h"

namespace intarsia::python {
namespace {

using SchemaPtr = std::shared_ptr<arrow::Schema>;
using StoragePtr = std::shared_ptr<Storage>;

void BindBuilders(nb::module_& module) {
  nb::class_<AppendTransaction>(module, "AppendTransaction")
      .def("add", &AppendTransaction::Add, WithoutGil())
      .def("add_data_file", &AppendTransaction::AddDataFile, WithoutGil())
      .def("retries", &AppendTransaction::retries)
      .def("set_retries", &AppendTransaction::set_retries)
      .def("commit", &AppendTransaction::Commit, WithoutGil());

  // The steps only take note of a change, and return the object that they were called on.
  constexpr auto kSelf = nb::rv_policy::none;
  nb::class_<SchemaUpdate>(module, "SchemaUpdate")
      .def("add_column", &SchemaUpdate::AddColumn, kSelf)
      .def("rename_column", &SchemaUpdate::RenameColumn, kSelf)
      .def("drop_column", &SchemaUpdate::DropColumn, kSelf)
      .def("widen_column", &SchemaUpdate::WidenColumn, kSelf)
      .def("make_optional", &SchemaUpdate::MakeOptional, kSelf)
      .def("describe_column", &SchemaUpdate::DescribeColumn, kSelf)
      .def("move_first", &SchemaUpdate::MoveFirst, kSelf)
      .def("move_before", &SchemaUpdate::MoveBefore, kSelf)
      .def("move_after", &SchemaUpdate::MoveAfter, kSelf)
      .def("commit", &SchemaUpdate::Commit, WithoutGil());
}

nb::list ErrorsOf(const Maintenance& worker) {
  nb::list errors;
  for (const std::string& message : worker.errors()) errors.append(LenientText(message));
  return errors;
}

Reader ChangesBetween(const Table& table, const ChangesOptions& options) {
  return Reader(table.ChangesBetween(options));
}

Reader JoinAsof(const TimeSeriesTable& table, const Source& left, const AsofOptions& options) {
  return Reader(table.JoinAsof(left, options));
}

Reader Resample(const TimeSeriesTable& table, const ResampleOptions& options) {
  return Reader(table.Resample(options));
}

uint64_t AddColumns(Table& table, const SchemaPtr& columns) { return table.AddColumns(*columns); }

Table CreateTable(FilesystemCatalog& catalog, const std::string& name_space,
                  const std::string& name, const SchemaPtr& schema,
                  const CreateTableOptions& options) {
  return catalog.CreateTable(name_space, name, *schema, options);
}

template <auto Function>
auto OnStorage(const std::string& location, const StoragePtr& storage) {
  return Function(location, *storage);
}

}  // namespace

void BindTable(nb::module_& module) {
  BindBuilders(module);
  nb::class_<Maintenance>(module, "Maintenance")
      .def("stop", &Maintenance::Stop, WithoutGil())
      .def("rounds", &Maintenance::rounds)
      .def("errors", &ErrorsOf);

  nb::class_<Table>(module, "Table")
      .def_static("open", &Table::Open, WithoutGil())
      .def("version", &Table::version, WithoutGil())
      .def("root", &Table::root, WithoutGil())
      .def("name", &Table::name, WithoutGil())
      .def("schema", &Table::schema, WithoutGil())
      .def("properties", &Table::properties, WithoutGil())
      .def("metadata_json", &Table::metadata_json, WithoutGil())
      .def("metadata_location", &Table::metadata_location, WithoutGil())
      .def("index_spec", &Table::index_spec, WithoutGil())
      .def("key_columns", &Table::key_columns, WithoutGil())
      .def("refresh", &Table::Refresh, WithoutGil())
      .def("clone", &Table::Clone, WithoutGil())
      .def("reopen", &Table::Reopen, WithoutGil())
      .def("object_store", &StoreOf)
      .def("new_scan", &Table::NewScan, WithoutGil())
      .def("get", &Table::Get, WithoutGil())
      .def("info", &Table::Info, WithoutGil())
      .def("history", &Table::History, WithoutGil())
      .def("append", &Table::Append, WithoutGil())
      .def("new_append", &Table::NewAppend, WithoutGil())
      .def("new_writer", &NewWriter, WithoutGil())
      .def("set_columns", &Table::SetColumns, WithoutGil())
      .def("update_rows", &Table::UpdateRows, WithoutGil())
      .def("update_where", &Table::UpdateWhere, WithoutGil())
      .def("backfill", &Table::Backfill, WithoutGil())
      .def("derive", &Table::Derive, WithoutGil())
      .def("derived", &Table::Derived, WithoutGil())
      .def("upsert", &Table::Upsert, WithoutGil())
      .def("fold", &Table::Fold, nb::arg("executor").none(), WithoutGil())
      .def("changes", &ChangesBetween, WithoutGil())
      .def("delete_where", &Table::DeleteWhere, WithoutGil())
      .def("delete_by_equality", &Table::DeleteByEquality, WithoutGil())
      .def("overwrite", &Table::Overwrite, WithoutGil())
      .def("dynamic_partition_overwrite", &Table::DynamicPartitionOverwrite, WithoutGil())
      .def("add_columns", &AddColumns, WithoutGil())
      .def("update_schema", &Table::UpdateSchema, WithoutGil())
      .def("retype_column", &Table::RetypeColumn, WithoutGil())
      .def("set_properties", &Table::SetProperties, WithoutGil())
      .def("tag", &Table::Tag, WithoutGil())
      .def("drop_tag", &Table::DropTag, WithoutGil())
      .def("commit_metadata", &Table::CommitMetadata, WithoutGil())
      .def("relocate", &Table::Relocate, WithoutGil())
      .def("undo_create", &Table::UndoCreate, WithoutGil())
      .def("create_request", &Table::CreateRequest)
      .def("check_created_schema", &Table::CheckCreatedSchema)
      .def("check_can_purge", &Table::CheckCanPurge, WithoutGil())
      .def("expire_snapshots", &Table::ExpireSnapshots, WithoutGil())
      .def("erase", &Table::Erase, WithoutGil())
      .def("disk_usage", &Table::MeasureDiskUsage, WithoutGil())
      .def("optimize", &Table::Optimize, nb::arg("executor").none(), WithoutGil())
      .def("vacuum", &Table::Vacuum, WithoutGil())
      .def("maintain", &Table::Maintain, WithoutGil())
      .def("start_maintenance", &Table::StartMaintenance, WithoutGil())
      .def("verify", &Table::Verify, WithoutGil())
      .def("upgrade", &Table::Upgrade, WithoutGil())
      .def("rollback", &Table::Rollback, WithoutGil());

  nb::class_<TimeSeriesTable, Table>(module, "TimeSeriesTable")
      .def(nb::init<Table>(), WithoutGil())
      .def_static("create", &TimeSeriesTable::Create, WithoutGil())
      .def_static("open", &TimeSeriesTable::Open, WithoutGil())
      .def("latest", &TimeSeriesTable::Latest, WithoutGil())
      .def("join_asof", &JoinAsof, WithoutGil())
      .def("resample", &Resample, WithoutGil())
      .def("coverage", &TimeSeriesTable::Coverage, WithoutGil())
      .def("coverage_span", &TimeSeriesTable::CoverageSpan, WithoutGil())
      .def("gaps", &TimeSeriesTable::Gaps, WithoutGil())
      .def("last_full_window", &TimeSeriesTable::LastFullWindow, WithoutGil());
}

void BindCatalog(nb::module_& module) {
  nb::class_<FilesystemCatalog>(module, "FilesystemCatalog")
      .def(nb::init<const std::string&, StoragePtr>())
      .def("warehouse", &FilesystemCatalog::warehouse)
      .def("create_table", &CreateTable, WithoutGil())
      .def("load_table", &FilesystemCatalog::LoadTable, WithoutGil())
      .def("table_exists", &FilesystemCatalog::TableExists, WithoutGil())
      .def("table_location", &FilesystemCatalog::TableLocation, WithoutGil())
      .def("list_tables", &FilesystemCatalog::ListTables, WithoutGil())
      .def("list_namespaces", &FilesystemCatalog::ListNamespaces, WithoutGil())
      .def("drop_table", &FilesystemCatalog::DropTable, WithoutGil());

  module.def("read_version_hint", &OnStorage<ReadVersionHint>, WithoutGil());
  module.def("find_latest_metadata", &OnStorage<FindLatestMetadata>, WithoutGil());
  module.def("read_metadata_file", &OnStorage<ReadMetadataFile>, WithoutGil());
}

}  // namespace intarsia::python
