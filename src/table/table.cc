#include "intarsia/table.h"

#include "base/entry.h"
#include "catalog/folder_catalog.h"
#include "catalog/service_catalog.h"
#include "derive/staleness.h"
#include "iceberg/arrow_types.h"
#include "index/last_values.h"
#include "maintain/drop.h"
#include "maintain/fold.h"
#include "maintain/relocate.h"
#include "maintain/tags.h"
#include "rows/append.h"
#include "rows/backfill.h"
#include "rows/delete.h"
#include "rows/derive.h"
#include "rows/overwrite.h"
#include "rows/retype.h"
#include "rows/set_columns.h"
#include "rows/update.h"
#include "rows/upsert.h"
#include "schema/create.h"
#include "schema/metadata_edits.h"
#include "series/get.h"
#include "storage/paths.h"
#include "storage/requests.h"
#include "table/builder_impls.h"
#include "table/describe.h"
#include "table/history.h"
#include "table/scan_impl.h"
#include "table/sources.h"
#include "table/writer_impl.h"

namespace intarsia {

Table Table::Open(const std::string& location, std::shared_ptr<Storage> storage) {
  const std::string path = AbsolutePath(location);
  return OnTable(path, [&] {
    const auto catalog = std::make_shared<FolderCatalog>(std::move(storage));
    const auto cache = std::make_shared<ManifestCache>();
    Storage& files = *catalog->storage();
    StoredTable stored;
    InOneRoundTrip(files, {[&] { stored = catalog->Load(path); },
                           [&] {
                             if (files.traits().has_round_trips)
                               PrefetchLastValues(files, path, *cache);
                           }});
    return Table(std::make_shared<TableHandle>(
        std::make_shared<TableState>(catalog, std::move(stored), cache)));
  });
}

Table Table::OpenInCatalog(std::shared_ptr<CatalogClient> client,
                           std::shared_ptr<Storage> storage) {
  if (!client) throw InputError("The catalog's client is null.");
  const auto catalog = std::make_shared<ServiceCatalog>(std::move(client), std::move(storage));
  return {catalog, catalog->Load()};
}

Table::Table(std::shared_ptr<Catalog> catalog, StoredTable stored) {
  const std::string root = stored.root;
  OnTable(root, [&] {
    handle_ = std::make_shared<TableHandle>(std::make_shared<TableState>(
        std::move(catalog), std::move(stored), std::make_shared<ManifestCache>()));
  });
}

uint64_t Table::version() const { return handle_->state()->version(); }
std::string Table::root() const { return handle_->state()->root(); }
std::string Table::name() const { return BaseName(root()); }
Properties Table::properties() const { return handle_->state()->metadata().properties; }
std::string Table::metadata_json() const { return MetadataToJson(handle_->state()->metadata()); }
std::string Table::metadata_location() const {
  return handle_->state()->stored().metadata_location;
}

std::shared_ptr<arrow::Schema> Table::schema() const {
  return OnTable(root(),
                 [&] { return UserSchema(SupportedFields(handle_->state()->schema().fields())); });
}

std::optional<IndexSpec> Table::index_spec() const {
  const TableStatePtr state = handle_->state();
  return state->key() ? std::optional(state->key()->spec) : std::nullopt;
}

std::vector<std::string> Table::key_columns() const {
  return NamesOf(handle_->state()->KeyColumns());
}

std::shared_ptr<Storage> Table::storage() const { return handle_->state()->catalog().storage(); }

uint64_t Table::Refresh() {
  OnTable(root(), [&] { handle_->Advance(handle_->state()->Newest()); });
  return version();
}

Table Table::Clone() const {
  auto handle = std::make_shared<TableHandle>(handle_->state());
  handle->Keep(handle_->functions());
  return Table(std::move(handle));
}

Table Table::Reopen() const {
  return OnTable(root(), [&] {
    const TableStatePtr held = handle_->state()->Uncached();
    StoredTable known = held->stored();
    known.as_committed.reset();
    return Table(std::make_shared<TableHandle>(held->At(held->catalog().Reload(known))));
  });
}

Scan Table::NewScan(const ScanOptions& options) const {
  return OnTable(root(), [&] { return MakeScan(handle_->StateToRead(), options); });
}

std::shared_ptr<arrow::Table> Table::Get(const Source& keys, const GetRowsOptions& options) const {
  return OnTable(root(),
                 [&] { return GetRows(handle_->StateToRead(), UnreadSource(keys), options); });
}

TableInfo Table::Info() const {
  return OnTable(root(), [&] { return DescribeTable(handle_->StateToRead()); });
}

std::vector<SnapshotInfo> Table::History() const {
  return OnTable(root(), [&] { return DescribeHistory(*handle_->StateToRead()); });
}

std::shared_ptr<arrow::RecordBatchReader> Table::ChangesBetween(
    const ChangesOptions& options) const {
  return OnTable(root(), [&] { return DescribeChanges(handle_->StateToRead(), options); });
}

AppendReport Table::Append(const Source& source, const AppendOptions& options) {
  return OnTable(root(), [&] { return intarsia::Append(*handle_, UnreadSource(source), options); });
}

AppendTransaction Table::NewAppend() {
  using Impl = AppendTransaction::Impl;
  return OnTable(root(), [&] {
    return AppendTransaction(
        std::make_shared<Impl>(Impl{handle_, std::make_unique<Impl::Open>(*handle_)}));
  });
}

Writer Table::NewWriter(const WriterOptions& options) {
  return OnTable(root(), [&] { return Writer(std::make_shared<Writer::Impl>(handle_, options)); });
}

SetColumnsReport Table::SetColumns(const Source& source, const SetColumnsOptions& options) {
  return OnTable(root(),
                 [&] { return intarsia::SetColumns(*handle_, UnreadSource(source), options); });
}

UpdateReport Table::UpdateRows(const Source& source, const UpdateOptions& options) {
  return OnTable(root(),
                 [&] { return intarsia::UpdateRows(*handle_, UnreadSource(source), options); });
}

UpdateReport Table::UpdateWhere(const Filter& filter, const Constants& values, UpdateMode mode) {
  return OnTable(root(), [&] { return intarsia::UpdateWhere(*handle_, filter, values, mode); });
}

BackfillReport Table::Backfill(const Compute& compute, const BackfillOptions& options) {
  return OnTable(root(), [&] { return intarsia::Backfill(*handle_, compute, options); });
}

DeriveReport Table::Derive(const DeriveOptions& options) {
  return OnTable(root(), [&] { return intarsia::Derive(*handle_, options); });
}

std::shared_ptr<arrow::Table> Table::Derived() const {
  return OnTable(root(), [&] { return DescribeDerived(handle_->StateToRead()); });
}

UpsertReport Table::Upsert(const Source& source, const UpsertOptions& options) {
  return OnTable(root(), [&] { return intarsia::Upsert(*handle_, UnreadSource(source), options); });
}

FoldReport Table::Fold(Executor* executor) {
  return OnTable(root(), [&] { return intarsia::Fold(*handle_, executor); });
}

int64_t Table::DeleteWhere(const Filter& filter, std::optional<DeleteMode> mode) {
  return OnTable(root(), [&] { return intarsia::DeleteWhere(*handle_, filter, mode); });
}

int64_t Table::DeleteByEquality(const Source& rows, const std::vector<std::string>& columns) {
  return OnTable(root(),
                 [&] { return intarsia::DeleteByEquality(*handle_, UnreadSource(rows), columns); });
}

int64_t Table::Overwrite(const Source& source, const std::optional<Filter>& filter) {
  return OnTable(root(),
                 [&] { return intarsia::Overwrite(*handle_, UnreadSource(source), filter); });
}

int64_t Table::DynamicPartitionOverwrite(const Source& source) {
  return OnTable(root(), [&] { return OverwritePartitions(*handle_, UnreadSource(source)); });
}

uint64_t Table::AddColumns(const arrow::Schema& columns) {
  return OnTable(root(), [&] { return intarsia::AddColumns(*handle_, columns); });
}

SchemaUpdate Table::UpdateSchema() {
  return SchemaUpdate(
      std::make_shared<SchemaUpdate::Impl>(SchemaUpdate::Impl{handle_, handle_->state()}));
}

RetypeReport Table::RetypeColumn(const std::string& name,
                                 const std::shared_ptr<arrow::DataType>& type) {
  return OnTable(root(), [&] { return intarsia::RetypeColumn(*handle_, name, type); });
}

uint64_t Table::SetProperties(const std::map<std::string, std::optional<std::string>>& changes) {
  return OnTable(root(), [&] { return intarsia::SetProperties(*handle_, changes); });
}

uint64_t Table::Tag(const std::string& name, std::optional<uint64_t> version) {
  return OnTable(root(), [&] { return intarsia::Tag(*handle_, name, version); });
}

uint64_t Table::DropTag(const std::string& name) {
  return OnTable(root(), [&] { return intarsia::DropTag(*handle_, name); });
}

uint64_t Table::CommitMetadata(const std::string& json) {
  return OnTable(root(), [&] { return intarsia::CommitMetadata(*handle_, json); });
}

bool Table::UndoCreate() {
  return OnTable(root(), [&] { return intarsia::UndoCreate(*handle_->state()); });
}

std::string Table::CreateRequest() const { return CreateRequestLike(*handle_->state()); }

void Table::CheckCreatedSchema(const std::string& schema_json) const {
  RequireSameFields(*handle_->state()->metadata().schema, schema_json);
}

void Table::CheckCanPurge() const {
  OnTable(root(), [&] { intarsia::CheckCanPurge(*handle_->state()); });
}

uint64_t Table::Relocate() {
  return OnTable(root(), [&] { return intarsia::Relocate(*handle_); });
}

}  // namespace intarsia
