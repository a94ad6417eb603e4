#include "catalog/table_state.h"

#include <algorithm>
#include "base/fork_safe.h"
#include "catalog/column_names.h"
#include "catalog/folder_catalog.h"
#include "catalog/format_gate.h"
#include "catalog/outcomes.h"
#include "catalog/properties.h"
#include "storage/memory_file.h"
#include "storage/paths.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

// Entries inherit these from the list that names the manifest.
std::string CacheKey(const ManifestFile& manifest) {
  return Cat(manifest.path, "|", manifest.sequence_number, "|", manifest.first_row_id.value_or(-1));
}

// Avro has no end marker, so a list that was cut between two blocks looks whole.
void CheckListIsWhole(const ManifestFiles& manifests, const Snapshot& snapshot) {
  const auto count = snapshot.SummaryNumber(summary::kManifestCount);
  if (count ? *count > std::ssize(manifests)
            : manifests.empty() && snapshot.SummaryNumber("total-data-files") > 0) {
    throw Malformed("it has fewer manifests than its snapshot says");
  }
}

[[noreturn]] void ThrowMissing(std::string_view kind, const std::string& path,
                               const std::string& recorded_path) {
  if (HasScheme(path) &&
      recorded_path.find("//", recorded_path.find("://") + 3) != std::string::npos) {
    throw UnsupportedError(
        Cat("The key of the ", kind, " ", recorded_path, " has two slashes in a row, which this ",
            "client cannot address. Copy the object to ", path, " with the store's own tools."),
        path);
  }
  throw CorruptTableError(Cat("The ", kind, " ", path, " is missing. If its snapshot has expired ",
                              "since the table was opened, start again from ", Call("refresh"),
                              "; else restore the file."),
                          path);
}

}  // namespace

ManifestEntriesPtr ManifestCache::Find(const ManifestFile& manifest) const {
  const std::scoped_lock lock(ForkSafeMutex());
  const auto found = entries_.find(CacheKey(manifest));
  return found == entries_.end() ? nullptr : found->second;
}

void ManifestCache::Add(const ManifestFile& manifest, const ManifestEntriesPtr& entries) {
  constexpr size_t kMaxBytes = size_t{128} << 20;
  size_t size_bytes = 0;
  for (const auto& [status, file] : *entries) {
    size_bytes +=
        sizeof(DataFile) + file->path.size() + (file->metrics.size() * sizeof(ColumnMetrics));
  }
  decltype(entries_) evicted;
  const std::scoped_lock lock(ForkSafeMutex());
  if (size_bytes_ + size_bytes > kMaxBytes) {
    evicted.swap(entries_);
    size_bytes_ = 0;
  }
  entries_[CacheKey(manifest)] = entries;
  size_bytes_ += size_bytes;
}

bool ManifestCache::IsFirstUse(const ManifestFile& manifest) {
  const std::scoped_lock lock(ForkSafeMutex());
  return entries_.try_emplace(CacheKey(manifest)).second;
}

std::shared_ptr<const PatchSet> ManifestCache::FindPatches(const std::string& key) const {
  const std::scoped_lock lock(ForkSafeMutex());
  const auto found = patches_.find(key);
  return found == patches_.end() ? nullptr : found->second;
}

void ManifestCache::AddPatches(const std::string& key, std::shared_ptr<const PatchSet> patches) {
  decltype(patches_) evicted;
  const std::scoped_lock lock(ForkSafeMutex());
  if (patches_.size() >= 4) evicted.swap(patches_);
  patches_[key].swap(patches);
}

std::optional<Ancestry> ManifestCache::FindAncestry(int64_t snapshot_id) const {
  const std::scoped_lock lock(ForkSafeMutex());
  const auto found = ancestries_.find(snapshot_id);
  return found == ancestries_.end() ? std::nullopt : std::optional(found->second);
}

void ManifestCache::AddAncestry(int64_t snapshot_id, Ancestry ancestry) {
  const std::scoped_lock lock(ForkSafeMutex());
  if (ancestries_.size() >= 1000) ancestries_.clear();
  ancestries_[snapshot_id] = std::move(ancestry);
}

std::shared_ptr<InputFile> ManifestCache::FindFile(const std::string& path) const {
  const std::scoped_lock lock(ForkSafeMutex());
  const auto found = files_.find(path);
  return found == files_.end() ? nullptr : found->second;
}

void ManifestCache::AddFile(const std::shared_ptr<InputFile>& file) {
  constexpr int64_t kMaxBytes = 64 << 20;
  constexpr int64_t kEntryBytes = 1 << 10;
  const int64_t held_bytes = file->held_bytes();
  decltype(files_) evicted;
  const std::scoped_lock lock(ForkSafeMutex());
  if (file_bytes_ + held_bytes > kMaxBytes) {
    evicted.swap(files_);
    file_bytes_ = 0;
  }
  files_.try_emplace(file->path(), file);
  file_bytes_ += held_bytes + kEntryBytes;
}

void ManifestCache::AddFile(const std::string& path, std::string content) {
  AddFile(std::make_shared<MemoryInput>(path, arrow::Buffer::FromString(std::move(content))));
}

TableState::TableState(std::shared_ptr<Catalog> catalog, StoredTable stored,
                       std::shared_ptr<ManifestCache> cache)
    : catalog_(std::move(catalog)),
      storage_(catalog_->storage()),
      stored_(std::move(stored)),
      cache_(std::move(cache)),
      recorded_root_(NormalizePath(metadata().location)) {
  CheckReadable(metadata());
  schema_ = VisibleSchema(metadata(), metadata().schema);
  key_ = ReadTimeSeriesKey(metadata());
  name_mappings_ = ReadNameMappings(metadata());
  for (const MetadataItem& item : metadata().specs) {
    specs_.emplace(item.id, metadata().Spec(static_cast<int>(item.id)));
  }
  const bool is_relative = !recorded_root_.starts_with('/') && !HasScheme(recorded_root_);
  is_moved_ = recorded_root_ != root() &&
              (is_relative || storage_->Canonical(recorded_root_) != storage_->Canonical(root()));
}

TableStatePtr TableState::At(StoredTable stored) const {
  return std::make_shared<TableState>(catalog_, std::move(stored), cache_);
}

TableStatePtr TableState::With(const MetadataUpdates& updates) const {
  StoredTable stored = stored_;
  stored.metadata = std::make_shared<const TableMetadata>(updates.ApplyTo(metadata()));
  const auto state = std::make_shared<TableState>(catalog_, std::move(stored), cache_);
  state->given_patches_ = given_patches_;
  return state;
}

TableStatePtr TableState::WithCurrent(const Snapshot& snapshot) const {
  MetadataUpdates updates;
  updates.SetRef(kMainBranch, {snapshot.id});
  return With(updates);
}

const NameMapping* TableState::NameMappingAt(std::optional<int64_t> sequence_number) const {
  const auto found = name_mappings_.lower_bound(sequence_number.value_or(INT64_MAX));
  return found == name_mappings_.end() ? nullptr : &found->second;
}

bool TableState::is_opened_by_path() const {
  return dynamic_cast<const FolderCatalog*>(catalog_.get()) != nullptr;
}

TableStatePtr TableState::WithPatches(std::shared_ptr<const PatchSet> patches) const {
  const auto state = std::make_shared<TableState>(*this);
  state->given_patches_ = std::move(patches);
  return state;
}

TableStatePtr TableState::Uncached() const {
  return std::make_shared<TableState>(catalog_, stored_, std::make_shared<ManifestCache>());
}

TableStatePtr TableState::Newest() const {
  StoredTable newest = catalog_->Reload(stored_);
  const TableMetadata& found = *newest.metadata;
  // Relocating changes the UUID; so does giving a format 1 table its first.
  const bool is_same_table = found.uuid == metadata().uuid || metadata().uuid.empty() ||
                             (is_moved_ && newest.version > version());
  if (!is_same_table || newest.version < version())
    ThrowReplaced(root(), version(), newest.version);
  return newest.metadata == stored_.metadata ? std::make_shared<TableState>(*this)
                                             : At(std::move(newest));
}

const TimeSeriesKey& TableState::RequireKey() const {
  if (key_) return *key_;
  throw SchemaMismatchError(
      Cat("The table at ", root(), " has no index, so it is not a time series. ", "Read it with ",
          Call("Table.open"), "; ", Call("upgrade", "index_column", "..."), " can give it one."));
}

const TimeZone* TableState::zone() const {
  return key_ && key_->spec.timezone ? FindZone(*key_->spec.timezone) : nullptr;
}

Fields TableState::KeyColumns() const {
  if (key_) return key_->fields;
  Fields columns;
  for (const int id : schema_->identifier_ids()) {
    if (const FieldRoute* route = schema_->FindRoute(id))
      columns.push_back(schema_->fields()[route->column]);
  }
  return columns;
}

const PartitionSpec& TableState::Spec(int id) const {
  const auto found = specs_.find(id);
  if (found != specs_.end()) return found->second;
  throw CorruptTableError(Cat("The metadata file ", metadata().file, " lacks the partition spec ",
                              id, ", which a manifest uses."),
                          metadata().file);
}

std::optional<Snapshot> TableState::current_snapshot() const {
  return metadata().FindSnapshot(metadata().current_snapshot_id());
}

std::string TableState::Resolve(const std::string& recorded_path) const {
  std::string path = NormalizePath(recorded_path);
  if (recorded_root_ == root() || !IsInside(path, recorded_root_)) return path;
  return root() + path.substr(recorded_root_.size());
}

std::shared_ptr<InputFile> TableState::Open(std::string_view kind, const std::string& recorded_path,
                                            int64_t last_bytes) const {
  const std::string path = Resolve(recorded_path);
  if (auto known = cache_->FindFile(path)) return known;
  try {
    auto file = storage_->OpenAtEnd(path, last_bytes);
    if (storage_->traits().has_round_trips) cache_->AddFile(file);
    return file;
  } catch (const FileNotFoundError&) {
    ThrowMissing(kind, path, recorded_path);
  }
}

std::string TableState::ReadAll(std::string_view kind, const std::string& recorded_path) const {
  const std::string path = Resolve(recorded_path);
  if (const auto known = cache_->FindFile(path)) return ContentOf(*known);
  try {
    std::string bytes = storage_->ReadAll(path);
    if (storage_->traits().has_round_trips) cache_->AddFile(path, bytes);
    return bytes;
  } catch (const FileNotFoundError&) {
    ThrowMissing(kind, path, recorded_path);
  }
}

void TableState::PrefetchManifests(const std::optional<Snapshot>& snapshot) const {
  constexpr int64_t kMaxBytes = 4 << 20;
  try {
    ManifestFiles manifests =
        storage_->traits().has_round_trips ? Manifests(snapshot) : ManifestFiles();
    std::erase_if(manifests, [&](const ManifestFile& manifest) {
      return manifest.is_known_empty() || cache_->FindFile(Resolve(manifest.path));
    });
    // Of a large table, planning reads only those that pruning leaves.
    int64_t bytes = 0;
    for (const ManifestFile& manifest : manifests)
      bytes += std::clamp<int64_t>(manifest.length, kMaxBytes / 64, kMaxBytes + 1);
    if (bytes > kMaxBytes) return;
    ConcurrentFor(manifests.size(), [&](size_t i) { ReadAll("manifest", manifests[i].path); });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever needs the file reports it.
  }
}

ManifestFiles TableState::Manifests(const std::optional<Snapshot>& snapshot) const {
  ManifestFiles manifests;
  if (!snapshot) return manifests;
  if (!snapshot->manifest_list.empty()) {
    return WhileReading("manifest list", Resolve(snapshot->manifest_list), [&] {
      manifests = ReadManifestList(ReadAll("manifest list", snapshot->manifest_list));
      CheckListIsWhole(manifests, *snapshot);
      return std::move(manifests);
    });
  }
  for (const std::string& path : snapshot->manifests) {
    const std::string bytes = ReadAll("manifest", path);
    manifests.push_back({path, std::ssize(bytes), WhileReading("manifest", Resolve(path), [&] {
                           return ReadManifestSpecId(bytes);
                         })});
    manifests.back().added_snapshot_id = snapshot->id;
  }
  return manifests;
}

ManifestEntries TableState::ReadEntries(const ManifestFile& manifest, const EntryTest& keep) const {
  const std::string path = Resolve(manifest.path);
  if (manifest.key_metadata) ThrowEncrypted(path);
  return WhileReading("manifest", path, [&] {
    return ReadManifest(ReadAll("manifest", manifest.path), manifest, Spec(manifest.spec_id), keep);
  });
}

ManifestEntriesPtr TableState::Entries(const ManifestFile& manifest, Reading reading) const {
  if (auto cached = reading == Reading::kCached ? cache_->Find(manifest) : nullptr) return cached;
  auto entries = std::make_shared<const ManifestEntries>(ReadEntries(manifest, nullptr));
  if (reading == Reading::kCached) cache_->Add(manifest, entries);
  return entries;
}

ManifestEntries TableState::EntriesWhere(const ManifestFile& manifest,
                                         const EntryTest& keep) const {
  const bool is_large = manifest.file_counts[0] + manifest.file_counts[1] >= 64;
  if (is_large && cache_->IsFirstUse(manifest)) return ReadEntries(manifest, keep);
  ManifestEntries kept;
  std::ranges::copy_if(*Entries(manifest), std::back_inserter(kept), keep);
  return kept;
}

TableStatePtr TableHandle::state() const {
  const std::scoped_lock lock(ForkSafeMutex());
  return state_;
}

KeptFunctions TableHandle::functions() const {
  const std::scoped_lock lock(ForkSafeMutex());
  return *functions_;
}

void TableHandle::Keep(KeptFunctions functions) {
  // Those that are replaced end up in the argument, and are destroyed with no lock held.
  const std::scoped_lock lock(ForkSafeMutex());
  functions.merge(*functions_);
  functions.swap(*functions_);
}

TableStatePtr TableHandle::StateToRead() const {
  TableStatePtr held = state();
  if (!held->storage().traits().has_round_trips)
    RequireOwnCommitStands(held->storage(), held->stored());
  return held;
}

void TableHandle::Advance(TableStatePtr state) {
  TableStatePtr seen;  // Like `state`, it is destroyed with no lock held.
  const std::scoped_lock lock(ForkSafeMutex());
  last_seen_.swap(seen);
  if (state->version() > state_->version()) state_.swap(state);
}

void TableHandle::AdvanceUnasked(TableStatePtr state) {
  const std::scoped_lock lock(ForkSafeMutex());
  if (!last_seen_ && state->version() > state_->version() + 1) last_seen_ = state_;
  if (state->version() > state_->version()) state_.swap(state);
}

TableStatePtr TableHandle::LastSeen() const {
  const std::scoped_lock lock(ForkSafeMutex());
  return last_seen_ ? last_seen_ : state_;
}

}  // namespace intarsia
