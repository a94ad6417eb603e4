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
#include "intarsia/executor.h"
#include "intarsia/maintenance.h"
#include "intarsia/options.h"
#include "intarsia/reports.h"
#include "intarsia/scan.h"
#include "intarsia/storage.h"
#include "intarsia/writer.h"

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

  // A handle on a table of a catalog service, which sees every commit.
  static Table OpenInCatalog(std::shared_ptr<CatalogClient> client,
                             std::shared_ptr<Storage> storage = LocalStorage());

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
  // The time-series key, else the columns of the identifier fields; none if there is neither.
  std::vector<std::string> key_columns() const;
  std::shared_ptr<Storage> storage() const;

  // Moves to the newest version, and returns it.
  uint64_t Refresh();
  // A separate handle at the same version.
  Table Clone() const;
  // A separate handle on the table that has this one's place now, even if it is another.
  Table Reopen() const;

  Scan NewScan(const ScanOptions& options = {}) const;
  // One row for each row of `keys`, in its order: the key, then the columns, which are null where
  // the table has no such row. The source's other columns are ignored.
  std::shared_ptr<arrow::Table> Get(const Source& keys, const GetRowsOptions& options = {}) const;
  TableInfo Info() const;
  // The kept snapshots, and the rollbacks among them, oldest first.
  std::vector<SnapshotInfo> History() const;
  // Of the newest version.
  DiskUsage MeasureDiskUsage() const;
  // The rows that differ between two versions: the key, `change` ("insert", "delete" or "update"),
  // and `old_x` and `new_x` for each column x that changed. Reads only files that differ.
  std::shared_ptr<arrow::RecordBatchReader> ChangesBetween(const ChangesOptions& options) const;

  // Adds rows, matched to the schema by name and converted where nothing is lost. In a time-series
  // table, two rows in one bucket are a DuplicateKeyError. An empty source commits nothing.
  AppendReport Append(const Source& source, const AppendOptions& options = {});
  AppendTransaction NewAppend();
  // For rows that keep arriving. Only its Flush and Close move this handle.
  Writer NewWriter(const WriterOptions& options = {});

  // Sets the source's columns in existing rows, found by key, and adds those that the table lacks.
  // It goes on over other commits, unless one has deleted such a row or changed such a cell.
  SetColumnsReport SetColumns(const Source& source, const SetColumnsOptions& options = {});
  // Sets columns of existing rows, found by key. By default each source row must meet exactly one
  // table row (KeyMatchError), and any commit since `expected_version` is a ConflictError.
  UpdateReport UpdateRows(const Source& source, const UpdateOptions& options);
  // Sets columns of the matching rows to constants.
  UpdateReport UpdateWhere(const Filter& filter, const Constants& values,
                           UpdateMode mode = UpdateMode::kRewrite);
  // Stores what `compute` returns by position, with no join. Batches have no promised order or
  // grouping. On a table with a key, it fills the rows that were there when it began, and a value
  // that another writer sets meanwhile stays. With no key, such a value is a ConflictError.
  BackfillReport Backfill(const Compute& compute, const BackfillOptions& options);
  // Stores the definitions, adds their columns and computes all that is stale, in one commit. From
  // then on, each call that changes rows keeps those columns right. See docs/derived-columns.md.
  DeriveReport Derive(const DeriveOptions& options = {});
  // `name`, `definition`, `inputs` and `stale_rows`, for each derived column.
  std::shared_ptr<arrow::Table> Derived() const;
  // Sets the source's columns where its key exists, and inserts its other rows.
  UpsertReport Upsert(const Source& source, const UpsertOptions& options = {});
  // Merges all pending patches into data files. No query's result changes. With an executor, a
  // call after one that failed skips the finished files; so does Optimize.
  FoldReport Fold(Executor* executor = nullptr);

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
  // Names the handle's state, or that of `version`, and keeps it from expiry. Its patches are
  // folded, so that every engine reads the tag alike; those of an earlier state, into a copy.
  // It does nothing if the tag names that state already.
  uint64_t Tag(const std::string& name, std::optional<uint64_t> version = std::nullopt);
  uint64_t DropTag(const std::string& name);
  // Checks a changed metadata_json() and commits it. A stale handle gets ConflictError.
  uint64_t CommitMetadata(const std::string& json);
  // Makes a copied or moved folder a table of its own. The original is never touched.
  uint64_t Relocate();
  // Removes a table that has had no commit since it was created, as when its first load has failed.
  // Folders and other files stay. False, with the table left whole, if anybody has committed.
  bool UndoCreate();

  // For whoever has a catalog service create and drop tables. The first gives the REST
  // specification's CreateTableRequest, with no name or location, for a table like this one.
  std::string CreateRequest() const;
  // Throws UnsupportedError unless the catalog has kept the field ids, which our properties use.
  void CheckCreatedSchema(const std::string& schema_json) const;
  // Throws UnsupportedError if a purge, which deletes every file that the table names, could harm
  // another table.
  void CheckCanPurge() const;

  // Commits the pruned metadata, then deletes the files that no kept snapshot can reach.
  ExpireReport ExpireSnapshots(const ExpireOptions& options = {});

  // Removes the matching rows from every state and file of the table, in two commits. After a
  // failure, the same call finishes the work. See docs/history.md.
  EraseReport Erase(const Filter& filter, bool dry_run = false);

  // Merges small, unsorted and overlapping files into sorted ones, applies deletes and removes dead
  // bytes. No query's result changes. Files that another writer changes meanwhile are left for the
  // next call.
  OptimizeReport Optimize(Executor* executor = nullptr);
  // Finds the files that no kept snapshot uses and that are older than the cutoff, in milliseconds
  // since the epoch. It expires nothing, and deletes only with `apply`.
  VacuumReport Vacuum(int64_t older_than_ms, bool apply = false) const;
  // Does what is due, each step as a commit of its own.
  MaintainReport Maintain(const MaintainOptions& options = {});
  // The worker's commits move this handle.
  Maintenance StartMaintenance(int64_t idle_ms = 10'000, const MaintainOptions& options = {});
  // Checks every kept snapshot's files, and the indexes; `deep` also decodes the data, and checks
  // keys and bounds. What it finds is reported, not thrown.
  VerifyReport Verify(bool deep = false) const;
  // Brings a plain or older table to this release's format. Upgrade every reader and writer first.
  UpgradeReport Upgrade(const UpgradeOptions& options = {});
  // Makes a kept snapshot's rows current, with the patches that were pending then. The schema and
  // the later snapshots stay; a column that was retyped since gets its old values, converted.
  RollbackReport Rollback(const RollbackOptions& options);

 protected:
  std::shared_ptr<TableHandle> handle_;

 private:
  explicit Table(std::shared_ptr<TableHandle> handle) : handle_(std::move(handle)) {}
};

// A table with an index: at most one row per entity and bucket, or per sequence number in it.
class TimeSeriesTable : public Table {
 public:
  // Throws TableExistsError where a table exists, also in a race.
  static TimeSeriesTable Create(const std::string& table_root, const TimeSeriesOptions& options,
                                std::shared_ptr<Storage> storage = LocalStorage());
  // Throws SchemaMismatchError if the table has no index.
  static TimeSeriesTable Open(const std::string& table_root,
                              std::shared_ptr<Storage> storage = LocalStorage());

  // The same handle. Throws likewise.
  explicit TimeSeriesTable(Table table);

  // Each entity's newest row, in key order, with its columns in schema order.
  std::shared_ptr<arrow::Table> Latest(const LatestOptions& options = {}) const;
  // Every row of `left`, in its order, with columns of its entity's newest row at or before its
  // time, or with nulls. `left` is read as the result is, and may be larger than memory.
  Source JoinAsof(const Source& left, const AsofOptions& options = {}) const;
  // In key order: the entity, each bucket's start under the index's name, and the aggregates.
  Source Resample(const ResampleOptions& options) const;
  // For each entity: `filled` and `expected` buckets, their `ratio`, and the `longest_gap` in index
  // units, which for times is a duration.
  std::shared_ptr<arrow::Table> Coverage(const CoverageOptions& options = {}) const;
  // One row with the `start` and `end` of the buckets that Coverage counts; none if there is no
  // bucket.
  std::shared_ptr<arrow::Table> CoverageSpan(const CoverageOptions& options = {}) const;
  // For each gap: its entity, its `start` and `end`, and its length in `buckets`.
  std::shared_ptr<arrow::Table> Gaps(const CoverageOptions& options = {}) const;
  // For each entity that has one: `start` and `end` of its last span of that length with no gap.
  // `length` is a duration or an integer, which for an index of times counts buckets.
  std::shared_ptr<arrow::Table> LastFullWindow(const std::string& length,
                                               const CoverageOptions& options = {}) const;
};

}  // namespace intarsia
