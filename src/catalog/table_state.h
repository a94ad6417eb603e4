// One version of a table, and the handle that moves from version to version.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/time_zones.h"
#include "catalog/pending_patches.h"
#include "catalog/table_schema.h"
#include "iceberg/manifest.h"
#include "iceberg/schema_json.h"
#include "intarsia/catalog.h"
#include "intarsia/options.h"

namespace intarsia {

using ManifestEntriesPtr = std::shared_ptr<const ManifestEntries>;

// A snapshot's nearest ancestor that we committed, which may be itself.
struct Ancestry {
  bool is_known = false;
  std::optional<Snapshot> ours;
};

// Manifests never change, so the versions of one handle share those that were read.
class ManifestCache {
 public:
  ManifestEntriesPtr Find(const ManifestFile& manifest) const;
  void Add(const ManifestFile& manifest, const ManifestEntriesPtr& entries);
  // True only the first time that it is asked about a manifest which it does not hold.
  bool IsFirstUse(const ManifestFile& manifest);
  // The patches of the last few states that were read; finding them can take a key join.
  std::shared_ptr<const PatchSet> FindPatches(const std::string& key) const;
  void AddPatches(const std::string& key, std::shared_ptr<const PatchSet> patches);
  // What earlier metadata files have shown, by the snapshot at which the line is now cut.
  std::optional<Ancestry> FindAncestry(int64_t snapshot_id) const;
  void AddAncestry(int64_t snapshot_id, Ancestry ancestry);

  // Of an object store: whole manifests and lists, and data files with their footers.
  std::shared_ptr<InputFile> FindFile(const std::string& path) const;
  void AddFile(const std::shared_ptr<InputFile>& file);
  void AddFile(const std::string& path, std::string content);

 private:
  std::unordered_map<std::string, ManifestEntriesPtr> entries_;
  size_t size_bytes_ = 0;
  std::map<std::string, std::shared_ptr<const PatchSet>> patches_;
  std::map<int64_t, Ancestry> ancestries_;
  std::unordered_map<std::string, std::shared_ptr<InputFile>> files_;
  int64_t file_bytes_ = 0;
};

// Immutable. Making one checks that this release can read the table.
class TableState : public std::enable_shared_from_this<TableState> {
 public:
  TableState(std::shared_ptr<Catalog> catalog, StoredTable stored,
             std::shared_ptr<ManifestCache> cache);

  // Another version of the same table.
  std::shared_ptr<const TableState> At(StoredTable stored) const;
  // What this version would be with the updates, to write files for a schema that is to come.
  std::shared_ptr<const TableState> With(const MetadataUpdates& updates) const;
  // What this version would be after a rollback to the snapshot.
  std::shared_ptr<const TableState> WithCurrent(const Snapshot& snapshot) const;
  // This version, with the patches that another process has found to be pending in it.
  std::shared_ptr<const TableState> WithPatches(std::shared_ptr<const PatchSet> patches) const;
  // This version, with nothing remembered of its manifests.
  std::shared_ptr<const TableState> Uncached() const;
  // The newest version. Throws ConflictError if the table was replaced by another.
  std::shared_ptr<const TableState> Newest() const;

  const StoredTable& stored() const { return stored_; }
  const TableMetadata& metadata() const { return *stored_.metadata; }
  uint64_t version() const { return stored_.version; }
  const std::string& root() const { return stored_.root; }
  Catalog& catalog() const { return *catalog_; }
  Storage& storage() const { return *storage_; }
  ManifestCache& cache() const { return *cache_; }
  const std::shared_ptr<const PatchSet>& given_patches() const { return given_patches_; }

  const Schema& schema() const { return *schema_; }
  const std::shared_ptr<const Schema>& shared_schema() const { return schema_; }
  const std::optional<TimeSeriesKey>& key() const { return key_; }
  // The time-series key, else the columns that hold the identifier fields.
  Fields KeyColumns() const;
  // Throws SchemaMismatchError if it is no time series.
  const TimeSeriesKey& RequireKey() const;
  // Of times that users write with no offset. Null for UTC.
  const TimeZone* zone() const;
  bool awaits_schema() const { return key_ && key_->fields.empty(); }
  // For a file without field ids that was added at this sequence number, or is added now.
  const NameMapping* NameMappingAt(std::optional<int64_t> sequence_number) const;
  const PartitionSpec& Spec(int id) const;
  const PartitionSpec& default_spec() const { return Spec(metadata().default_spec_id); }
  std::optional<Snapshot> current_snapshot() const;

  // Whether its commits are files that we write, rather than requests to a catalog service.
  bool is_opened_by_path() const;
  // Whether the folder was copied or moved from the location that its metadata records.
  bool is_moved() const { return is_moved_; }
  // Where a recorded path is now.
  std::string Resolve(const std::string& recorded_path) const;
  // Opens a file that the table needs; a missing one is a CorruptTableError. `last_bytes` is as for
  // Storage::OpenAtEnd.
  std::shared_ptr<InputFile> Open(std::string_view kind, const std::string& recorded_path,
                                  int64_t last_bytes = 1) const;
  // On an object store, fetches what planning the snapshot begins with. It reports no failure.
  void PrefetchManifests(const std::optional<Snapshot>& snapshot) const;

  ManifestFiles Manifests(const std::optional<Snapshot>& snapshot) const;
  // Whoever is about to delete files must see the table as it is stored, not as we remember it.
  enum class Reading : uint8_t { kCached, kFromStorage };
  ManifestEntriesPtr Entries(const ManifestFile& manifest,
                             Reading reading = Reading::kCached) const;
  // Holding the entries costs as much as decoding them, and many handles plan only once. So a large
  // manifest is cached only at its second use.
  ManifestEntries EntriesWhere(const ManifestFile& manifest, const EntryTest& keep) const;

 private:
  std::string ReadAll(std::string_view kind, const std::string& recorded_path) const;
  ManifestEntries ReadEntries(const ManifestFile& manifest, const EntryTest& keep) const;

  std::shared_ptr<Catalog> catalog_;
  std::shared_ptr<Storage> storage_;
  StoredTable stored_;
  std::shared_ptr<ManifestCache> cache_;
  std::shared_ptr<const PatchSet> given_patches_;
  std::shared_ptr<const Schema> schema_;
  std::optional<TimeSeriesKey> key_;
  std::map<int64_t, NameMapping> name_mappings_;
  std::map<int, PartitionSpec> specs_;
  std::string recorded_root_;
  bool is_moved_;
};
using TableStatePtr = std::shared_ptr<const TableState>;

// The function of a derived column, which a handle keeps since the table stores no code.
struct KeptFunction {
  DerivedFunction given;
  std::vector<int> read_ids;
  std::string column_name;  // As the function knows it.
};
using KeptFunctions = std::map<int, KeptFunction>;  // By the column's id.

class TableHandle {
 public:
  explicit TableHandle(TableStatePtr state) : state_(std::move(state)) {}
  // It works for `owner`, and has the functions that it has or is given later.
  TableHandle(TableStatePtr state, const TableHandle& owner)
      : state_(std::move(state)), functions_(owner.functions_) {}

  KeptFunctions functions() const;
  void Keep(KeptFunctions functions);

  TableStatePtr state() const;
  // The same, after making sure that the handle's own commit still stands, where that is cheap.
  TableStatePtr StateToRead() const;

  // Never moves back, though threads may finish their commits out of order.
  void Advance(TableStatePtr state);
  // For the background worker, which may pass commits that the handle's user has not seen.
  void AdvanceUnasked(TableStatePtr state);
  // The state before that first happened, on which the user's values may rest. Else the handle's.
  TableStatePtr LastSeen() const;

 private:
  TableStatePtr state_;
  TableStatePtr last_seen_;
  std::shared_ptr<KeptFunctions> functions_ = std::make_shared<KeptFunctions>();
};

}  // namespace intarsia
