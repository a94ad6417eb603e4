#include "catalog/folder_catalog.h"

#include "base/ids.h"
#include "catalog/properties.h"
#include "iceberg/updates.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

constexpr int64_t kMinKeptVersions = 100;
constexpr int64_t kMinKeptMs = int64_t{10} * 60 * 1000;

[[noreturn]] void ThrowOvertaken(uint64_t expected, uint64_t found) {
  throw ConflictError(
      Cat("Another commit came first: the table is at version ", found, ", not ", expected,
          ". Nothing was changed. Call refresh(), check that the change still makes sense, and try "
          "again."),
      expected, found);
}

[[noreturn]] void ThrowUnknownOutcome(uint64_t version, std::string_view cause) {
  throw CommitUnknownError(
      Cat("Version ", version, " may or may not have been committed. ", cause,
          " Nothing was deleted. Open the table again and look before retrying."),
      version);
}

// What follows the commit point must not turn a commit into a failure.
template <typename Step>
void BestEffort(Step&& step) {
  try {
    step();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

// Whoever made the folders above may not have synced them, and the table would go with any of them.
void MakeDurableFolder(Storage& storage, const std::string& folder) {
  if (HasScheme(folder)) return;
  const std::string placeholder = Cat(folder, "/.", RandomUuid(), ".tmp");
  storage.Create(placeholder);
  storage.Delete(placeholder);
  for (std::string child = folder; child != "/"; child = ParentOf(child))
    storage.SyncFolder(ParentOf(child));
}

void LogPreviousVersion(TableMetadata& next, const StoredTable& base) {
  const int64_t time_ms = base.metadata->last_updated_ms;
  const Json entry = {{"timestamp-ms", time_ms}, {"metadata-file", base.metadata_location}};
  next.metadata_log.push_back({time_ms, JsonText(Dump(entry))});
  const int64_t kept = std::max<int64_t>(1, NumberProperty(next, property::kPreviousVersions, 100));
  const int64_t excess = std::max<int64_t>(0, std::ssize(next.metadata_log) - kept);
  next.metadata_log.erase(next.metadata_log.begin(), next.metadata_log.begin() + excess);
}

std::shared_ptr<const TableMetadata> Stamped(TableMetadata metadata, const std::string& path,
                                             const std::string& text) {
  metadata.file = path;
  metadata.file_hash = std::hash<std::string>()(text);
  return std::make_shared<const TableMetadata>(std::move(metadata));
}

}  // namespace

StoredTable Catalog::Replace(const StoredTable& base, const TableMetadata&) {
  throw UnsupportedError(Cat("The catalog of ", base.root, " does not take whole metadata files."));
}

StoredTable FolderCatalog::LoadFile(const std::string& path, bool has_hint) {
  const auto name = ParseMetadataName(BaseName(path));
  const std::string folder = ParentOf(path);
  StoredTable table{BaseName(folder) == "metadata" ? ParentOf(folder) : folder, path,
                    name ? name->version : 0,
                    ParseTableMetadata(ReadMetadataText(*storage_, path), path)};
  // A file that was saved elsewhere still describes the table at its recorded location.
  if (BaseName(folder) != "metadata") {
    table.root = AbsolutePath(table.metadata->location);
    table.version = 0;
  }
  table.other_catalog = FlagProperty(*table.metadata, property::kOtherCatalog, false) ||
                        (!has_hint && (!table.metadata->Property(property::kFormatVersion) ||
                                       (name && name->from_catalog)));
  return table;
}

StoredTable FolderCatalog::LoadNewest(MetadataListing listing, const StoredTable* known) {
  for (int attempt = 0;; ++attempt) {
    const std::string path = listing.PathOf(listing.Newest());
    try {
      const bool unchanged =
          known != nullptr && path == known->metadata_location &&
          std::hash<std::string>()(ReadMetadataText(*storage_, path)) == known->metadata->file_hash;
      return unchanged ? *known : LoadFile(path, listing.has_hint());
    } catch (const FileNotFoundError&) {
      // Another engine pruned it between the listing and the read.
      if (attempt == 3) throw;
      listing = MetadataListing(*storage_, listing.folder());
    }
  }
}

StoredTable FolderCatalog::Load(const std::string& location) {
  const auto status = storage_->Stat(location);
  if (status && !status->is_folder) {
    return LoadFile(location,
                    storage_->Stat(Cat(ParentOf(location), "/", kVersionHintName)).has_value());
  }
  auto listing = MetadataListing::Find(*storage_, location);
  // Going on from an older file would silently lose the commits that the hint remembers.
  const uint64_t hinted =
      listing.has_hint() ? ReadHint(*storage_, listing.folder()).value_or(0) : 0;
  if (hinted > listing.Newest().version) {
    listing = MetadataListing(*storage_, listing.folder());
    if (hinted > listing.Newest().version) {
      const std::string missing = MetadataPath(listing.folder(), hinted);
      throw CorruptTableError(
          Cat("The metadata file ", missing, " is missing, though ", kVersionHintName,
              " names it. Restore it, or delete the hint to go on from version ",
              listing.Newest().version, "."),
          missing);
    }
  }
  return LoadNewest(std::move(listing), nullptr);
}

StoredTable FolderCatalog::Reload(const StoredTable& known) {
  if (known.version == 0) return known;
  return LoadNewest(MetadataListing(*storage_, ParentOf(known.metadata_location)), &known);
}

std::optional<StoredTable> FolderCatalog::LoadVersion(const StoredTable& known, uint64_t version) {
  const MetadataListing listing(*storage_, ParentOf(known.metadata_location));
  std::vector<std::string> paths;
  for (const MetadataName& file : listing.files()) {
    if (file.version == version) paths.push_back(listing.PathOf(file));
  }
  // A catalog's lost commit leaves its file behind; the log tells which one counted.
  if (paths.size() > 1) {
    std::erase_if(paths, [&](const std::string& path) {
      return std::ranges::none_of(known.metadata->metadata_log, [&](const MetadataItem& entry) {
        return entry.text.view().find(BaseName(path)) != std::string_view::npos;
      });
    });
  }
  if (paths.size() != 1) return std::nullopt;
  return LoadFile(paths[0], listing.has_hint());
}

StoredTable FolderCatalog::Create(const TableMetadata& metadata) {
  const std::string& root = metadata.location;
  const MetadataListing listing(*storage_, root + "/metadata");
  const std::string text = MetadataToJson(metadata);
  const bool is_free = listing.files().empty() && MetadataListing(*storage_, root).files().empty();
  if (is_free) MakeDurableFolder(*storage_, listing.folder());
  if (!is_free || !Publish(listing.folder(), 1, text)) {
    throw TableExistsError(
        Cat("A table already exists at ", root, ". Open it, or choose another place."), root);
  }
  BestEffort([&] { storage_->Replace(Cat(listing.folder(), "/", kVersionHintName), "1"); });
  BestEffort([&] { AdvanceHint(listing, 1); });
  const std::string path = MetadataPath(listing.folder(), 1);
  return {root, path, 1, Stamped(metadata, path, text)};
}

// The commit lands on the very file that `base` was read from, which implies every requirement.
StoredTable FolderCatalog::Commit(const StoredTable& base, const CommitRequest& request) {
  try {
    return Replace(base, ApplyUpdates(*base.metadata, ParseJson(request.updates)));
  } catch (const Malformed& cause) {
    throw InputError(Cat("The commit does not fit the table: ", cause.what(), "."));
  }
}

StoredTable FolderCatalog::Replace(const StoredTable& base, const TableMetadata& next) {
  TableMetadata logged = next;
  if (NormalizePath(next.location) == NormalizePath(base.metadata->location))
    LogPreviousVersion(logged, base);
  const std::string text = MetadataToJson(logged);
  const uint64_t version = base.version + 1;
  const std::string path = MetadataPath(ParentOf(base.metadata_location), version);
  StoredTable committed{base.root, path, version, Stamped(std::move(logged), path, text),
                        FlagProperty(next, property::kOtherCatalog, false)};

  const MetadataListing listing(*storage_, ParentOf(path));
  ConfirmNewest(base, listing);
  if (!Publish(listing.folder(), version, text)) ThrowOvertaken(base.version, version);
  bool base_is_there = false;
  BestEffort([&] { base_is_there = storage_->Stat(base.metadata_location).has_value(); });
  if (!base_is_there) {
    ThrowUnknownOutcome(
        version, "The version before it can no longer be seen, so the table may have moved on.");
  }
  BestEffort([&] { AdvanceHint(listing, version); });
  BestEffort([&] { PruneOldVersions(listing, committed); });
  return committed;
}

// Without this, a writer that is far behind could commit into the hole that pruning left.
void FolderCatalog::ConfirmNewest(const StoredTable& base, const MetadataListing& listing) {
  const MetadataName& newest = listing.Newest();
  if (newest.version != base.version) ThrowOvertaken(base.version, newest.version);
  if (std::hash<std::string>()(ReadMetadataText(*storage_, listing.PathOf(newest))) !=
      base.metadata->file_hash) {
    throw ConflictError(
        Cat("The table at ", base.root, " was replaced by another since it was opened. ",
            "Nothing was changed. Open it again."),
        base.version, newest.version);
  }
}

// The commit point. Returns false if another writer took the version.
bool FolderCatalog::Publish(const std::string& folder, uint64_t version, const std::string& text) {
  const std::string path = MetadataPath(folder, version);
  std::exception_ptr failure;
  bool created = false;
  try {
    created = storage_->CreateIfAbsent(path, text);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  try {
    // A write that failed, or that was retried and found the name taken, may be ours all the same.
    if (!created && (failure || storage_->FailedWritesMayLandLater())) {
      if (storage_->Stat(path)) {
        created = storage_->ReadAll(path) == text;
        failure = nullptr;
      } else if (failure && storage_->FailedWritesMayLandLater()) {
        std::rethrow_exception(failure);
      }
    }
    if (created) storage_->SyncFolder(folder);
  } catch (const std::exception& cause) {
    ThrowUnknownOutcome(version, cause.what());
  }
  if (failure) std::rethrow_exception(failure);
  return created;
}

// Two writers can replace the hint out of order, so each looks again after its own write.
void FolderCatalog::AdvanceHint(const MetadataListing& listing, uint64_t version) {
  const std::string& folder = listing.folder();
  // Hadoop refuses a file that does not match the checksum beside it.
  if (listing.has_hint_checksum()) storage_->Delete(folder + "/.version-hint.text.crc");
  for (int round = 0; round < 100; ++round) {
    while (storage_->Stat(MetadataPath(folder, version + 1))) ++version;
    if (ReadHint(*storage_, folder).value_or(0) >= version) return;
    // The hint must not outlive a crash that a rival's unsynced version does not.
    if (round > 0 || listing.files().empty() || version != listing.files().back().version + 1) {
      storage_->SyncFolder(folder);
    }
    storage_->Replace(Cat(folder, "/", kVersionHintName), std::to_string(version));
  }
}

void FolderCatalog::PruneOldVersions(const MetadataListing& listing, const StoredTable& committed) {
  const TableMetadata& metadata = *committed.metadata;
  const bool is_ours = metadata.Property(property::kFormatVersion).has_value();
  if (committed.other_catalog || !FlagProperty(metadata, property::kDeleteOldMetadata, is_ours))
    return;
  const auto kept = static_cast<uint64_t>(
      std::max(kMinKeptVersions, NumberProperty(metadata, property::kPreviousVersions, 0)));
  for (const MetadataName& file : listing.files()) {
    if (file.version + kept >= committed.version) return;
    const auto status = storage_->Stat(listing.PathOf(file));
    if (status && status->modified_ms > NowMs() - kMinKeptMs) return;
    storage_->Delete(listing.PathOf(file));
  }
}

}  // namespace intarsia
