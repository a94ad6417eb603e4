// A handle on an Iceberg table.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "intarsia/builders.h"
#include "intarsia/catalog.h"
#include "intarsia/errors.h"
#include "intarsia/options.h"
#include "intarsia/reports.h"
#include "intarsia/scan.h"
#include "intarsia/storage.h"

namespace intarsia {

class TableHandle;

// A handle stays at one version. It moves on its own commits and on Refresh, and never moves back;
// a failed call leaves it as it was. Copies are the same handle, and threads may share it.
//
// Each call that changes the table is one synced commit, which adds 1 to the version. Unless it
// says otherwise, a call starts from the newest version, and after losing a race checks again and
// retries for up to a minute.
class Table {
 public:
  // `location` is a table folder, its metadata folder or a metadata file.
  static Table Open(const std::string& location, std::shared_ptr<Storage> storage = LocalStorage());

  // A handle that commits through `catalog`.
  Table(std::shared_ptr<Catalog> catalog, StoredTable stored);

  uint64_t version() const;
  std::string root() const;
  std::string name() const;
  // Has no fields in a time-series table whose first append is still to come.
  std::shared_ptr<arrow::Schema> schema() const;
  Properties properties() const;
  std::string metadata_json() const;
  std::string metadata_location() const;
  std::optional<IndexSpec> index_spec() const;

  // Moves to the newest version, and returns it.
  uint64_t Refresh();
  // A separate handle at the same version.
  Table Clone() const;

  Scan NewScan(const ScanOptions& options = {}) const;
  TableInfo Info() const;
  // The kept snapshots, oldest first.
  std::vector<SnapshotInfo> History() const;

  // Adds rows, matched to the schema by name and converted where nothing is lost. In a time-series
  // table, two rows in one bucket are a DuplicateKeyError. An empty source commits nothing.
  AppendReport Append(const Source& source, const AppendOptions& options = {});
  AppendTransaction NewAppend();

  // Sets columns of existing rows, found by key. Each source row must meet exactly one table row
  // (KeyMatchError). Any commit since `expected_version` is a ConflictError; nothing is retried.
  UpdateReport UpdateRows(const Source& source, const UpdateOptions& options);

  // Returns the rows removed. The default mode is write.delete.mode, else copy-on-write.
  int64_t DeleteWhere(const Filter& filter, std::optional<DeleteMode> mode = std::nullopt);
  // Deletes every row that equals one of `rows` in `columns`. Returns the delete rows written.
  int64_t DeleteByEquality(const Source& rows, const std::vector<std::string>& columns);
  // Removes the matching rows (all, with no filter) and adds the source. Returns the rows added.
  int64_t Overwrite(const Source& source, const std::optional<Filter>& filter = std::nullopt);
  // Replaces the partitions that the source's rows fall in. Returns the rows added.
  int64_t DynamicPartitionOverwrite(const Source& source);

  // Adds nullable columns at the end, touching no data file, and returns the new version. A stale
  // handle gets ConflictError; nothing is retried.
  uint64_t AddColumns(const arrow::Schema& columns);
  SchemaUpdate UpdateSchema();
  // Converts a column to any type that loses none of its values.
  RetypeReport RetypeColumn(const std::string& name, const std::shared_ptr<arrow::DataType>& type);

  // These return the new version. An empty optional removes a property.
  uint64_t SetProperties(const std::map<std::string, std::optional<std::string>>& changes);
  // Names the handle's state, or that of `version`, and keeps it from expiry.
  uint64_t Tag(const std::string& name, std::optional<uint64_t> version = std::nullopt);
  uint64_t DropTag(const std::string& name);
  // Checks a changed metadata_json() and commits it. A stale handle gets ConflictError.
  uint64_t CommitMetadata(const std::string& json);
  // Makes a copied or moved folder a table of its own. The original is never touched.
  uint64_t Relocate();

  // Commits the pruned metadata, then deletes the files that no kept snapshot can reach.
  ExpireReport ExpireSnapshots(const ExpireOptions& options = {});

 private:
  std::shared_ptr<TableHandle> handle_;
};

// A table with an index: at most one row per entity and bucket.
class TimeSeriesTable : public Table {
 public:
  // Throws TableExistsError where a table exists, also in a race.
  static TimeSeriesTable Create(const std::string& table_root, const TimeSeriesOptions& options,
                                std::shared_ptr<Storage> storage = LocalStorage());
  // Throws SchemaMismatchError if the table has no index.
  static TimeSeriesTable Open(const std::string& table_root,
                              std::shared_ptr<Storage> storage = LocalStorage());

 private:
  explicit TimeSeriesTable(Table table) : Table(std::move(table)) {}
};

}  // namespace intarsia
