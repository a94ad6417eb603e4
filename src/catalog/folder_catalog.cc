#include "catalog/folder_catalog.h"

#include "base/clock.h"
#include "base/hash.h"
#include "catalog/old_versions.h"
#include "catalog/outcomes.h"
#include "catalog/properties.h"
#include "catalog/rival_catalog.h"
#include "catalog/side_files.h"
#include "iceberg/updates.h"
#include "storage/paths.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

constexpr int64_t kPauseBeforeResendUs = 200'000;

// Whoever made the folders above may not have synced them, and the table would go with any of them.
void MakeDurableFolder(Storage& storage, const std::string& folder) {
  if (HasScheme(folder)) return;
  const std::string placeholder = Cat(folder, "/.", RandomUuid(), ".tmp");
  storage.Create(placeholder);
  storage.Delete(placeholder);
  for (std::string child = folder; child != "/"; child = ParentOf(child))
    storage.SyncFolder(ParentOf(child));
}

std::shared_ptr<const TableMetadata> Stamped(TableMetadata metadata, const std::string& path,
                                             const std::string& text) {
  metadata.file = path;
  metadata.file_hash = HashBytes(text);
  return std::make_shared<const TableMetadata>(std::move(metadata));
}

bool WasReadFrom(const StoredTable& table, const std::string& text) {
  return HashBytes(text) == table.metadata->file_hash;
}

StoredTable TableInFile(const std::string& path, std::string text, bool has_hint) {
  const auto name = ParseMetadataName(BaseName(path));
  const std::string folder = ParentOf(path);
  StoredTable table{BaseName(folder) == "metadata" ? ParentOf(folder) : folder, path,
                    name ? name->version : 0, ParseTableMetadata(std::move(text), path)};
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

}  // namespace

void RequireOwnCommitStands(Storage& storage, const StoredTable& table) {
  if (!table.as_committed) return;
  const std::string& path = table.metadata_location;
  const auto status = storage.Stat(path);
  if (!status || (status->size_bytes == table.as_committed->size_bytes &&
                  status->modified_ms == table.as_committed->modified_ms))
    return;
  std::string text;
  try {
    text = ReadMetadataText(storage, path);
  } catch (const FileNotFoundError&) {
    return;
  }
  // A table that was dropped and made again has an error of its own.
  if (WasReadFrom(table, text) || text.find(table.metadata->uuid) == std::string::npos) return;
  throw CorruptTableError(
      Cat("This handle committed version ", table.version, ", but another engine has written over ",
          path, ", so that commit is lost. Spark's Hadoop catalog does this when it writes at the ",
          "same time. Open the table again, and repeat the write."),
      path);
}

StoredTable Catalog::Replace(const StoredTable& base, const TableMetadata&) {
  throw UnsupportedError(Cat("The catalog of ", base.root, " does not take whole metadata files."));
}

StoredTable FolderCatalog::LoadFile(const std::string& path, bool has_hint) {
  return TableInFile(path, ReadMetadataText(*storage_, path), has_hint);
}

std::optional<StoredTable> FolderCatalog::LoadUnlessPruned(const std::string& path, bool has_hint) {
  auto text = ReadUnlessPruned(*storage_, path);
  return text ? std::optional(TableInFile(path, *std::move(text), has_hint)) : std::nullopt;
}

StoredTable FolderCatalog::LoadNewest(MetadataListing listing, const StoredTable* known) {
  for (int attempt = 0;; ++attempt) {
    const std::string path = listing.PathOf(listing.Newest());
    must_list_ = std::ranges::any_of(listing.files(), &MetadataName::from_catalog);
    oldest_version_ = listing.files().front().version;
    auto text = attempt < 3 ? ReadUnlessPruned(*storage_, path) : ReadMetadataText(*storage_, path);
    if (text) {
      const bool unchanged =
          known != nullptr && path == known->metadata_location && WasReadFrom(*known, *text);
      return unchanged ? *known : TableInFile(path, *std::move(text), listing.has_hint());
    }
    // It was pruned between the listing and the read.
    listing = MetadataListing(*storage_, listing.folder());
  }
}

StoredTable FolderCatalog::Load(const std::string& location) {
  // On an object store, asking takes a round trip.
  const bool may_be_file = !storage_->traits().has_round_trips || location.ends_with(".json") ||
                           location.ends_with(".gz");
  const auto status = may_be_file ? storage_->Stat(location) : std::nullopt;
  if (status && !status->is_folder) {
    if (BaseName(location).find(".json") == std::string::npos &&
        BaseName(ParentOf(location)) != "metadata") {
      throw TableNotFoundError(
          Cat(location, " is a file, not a table. Give a table's folder, or its metadata file."),
          location);
    }
    return LoadFile(location,
                    storage_->Stat(Cat(ParentOf(location), "/", kVersionHintName)).has_value());
  }
  if (IsWebAddress(location)) {
    const std::string folder = location + "/metadata";
    const auto hint = ReadHint(*storage_, folder);
    if (auto text = hint ? ReadIfNewest(*storage_, folder, *hint) : std::nullopt)
      return TableInFile(MetadataPath(folder, *hint), *std::move(text), true);
  }
  const auto listing = MetadataListing::Find(*storage_, location);
  uint64_t hinted = 0;
  StoredTable table;
  InOneRoundTrip(
      *storage_,
      {[&] { hinted = listing.has_hint() ? ReadHint(*storage_, listing.folder()).value_or(0) : 0; },
       [&] { table = LoadNewest(listing, nullptr); }});
  // Going on from an older file would silently lose the commits that the hint remembers.
  if (hinted <= listing.Newest().version) return table;
  const MetadataListing again(*storage_, listing.folder());
  if (hinted <= again.Newest().version) return LoadNewest(again, &table);
  const std::string missing = MetadataPath(listing.folder(), hinted);
  throw CorruptTableError(
      Cat("The metadata file ", missing, " is missing, though ", kVersionHintName,
          " names it. Restore it, or delete the hint to go on from version ",
          again.Newest().version, "."),
      missing);
}

// False also if only a listing can tell.
bool FolderCatalog::IsStillNewest(const StoredTable& known) {
  const std::string folder = ParentOf(known.metadata_location);
  if (must_list_ || known.other_catalog ||
      known.metadata_location != MetadataPath(folder, known.version))
    return false;
  const auto text = ReadIfNewest(*storage_, folder, known.version);
  return text && WasReadFrom(known, *text);
}

StoredTable FolderCatalog::Reload(const StoredTable& known) {
  if (known.version == 0 || IsStillNewest(known)) return known;
  StoredTable newest;
  const std::string folder = ParentOf(known.metadata_location);
  InOneRoundTrip(*storage_,
                 {[&] { RequireOwnCommitStands(*storage_, known); },
                  [&] { newest = LoadNewest(MetadataListing(*storage_, folder), &known); }});
  return newest;
}

void FolderCatalog::RefuseRivalCatalog(const MetadataListing& listing) {
  std::string names;
  for (const MetadataName& file : listing.files()) names += file.from_catalog ? file.name : "";
  if (names.empty() || HashBytes(names) == harmless_names_hash_) return;
  RefuseLaterCatalogCommits(*storage_, listing);
  harmless_names_hash_ = HashBytes(names);
}

std::optional<StoredTable> FolderCatalog::LoadVersion(const StoredTable& known, uint64_t version) {
  const std::string folder = ParentOf(known.metadata_location);
  if (!must_list_ || IsWebAddress(folder)) {
    const auto file = FindVersionFile(*storage_, folder, version);
    return file ? LoadUnlessPruned(file->path, !known.other_catalog) : std::nullopt;
  }
  const MetadataListing listing(*storage_, folder);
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
  return LoadUnlessPruned(paths[0], listing.has_hint());
}

StoredTable FolderCatalog::Create(const TableMetadata& metadata) {
  const std::string& root = metadata.location;
  RefuseWebAddress(root, "written");
  const MetadataListing listing(*storage_, root + "/metadata");
  const std::string text = MetadataToJson(metadata);
  const bool is_free = listing.files().empty() && MetadataListing(*storage_, root).files().empty();
  if (is_free) RequireConditionalWrites(root);
  if (is_free) MakeDurableFolder(*storage_, listing.folder());
  if (!is_free || !Publish(listing.folder(), 1, text)) {
    throw TableExistsError(
        Cat("A table already exists at ", root, ". Open it, or choose another place."), root);
  }
  BestEffort([&] { storage_->Replace(Cat(listing.folder(), "/", kVersionHintName), "1"); });
  BestEffort([&] { AdvanceHint(storage_, listing.folder(), 1); });
  must_list_ = false;
  const std::string path = MetadataPath(listing.folder(), 1);
  return {root, path, 1, Stamped(metadata, path, text)};
}

void FolderCatalog::CheckCanCommit(const StoredTable& known) {
  RefuseWebAddress(known.root, "written");
  try {
    RequireConditionalWrites(known.root);
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch)
    // A dry run needs no right to write, and a commit asks again.
  }
}

// Some stores accept the header and overwrite all the same, so that two writers both seem to win.
void FolderCatalog::RequireConditionalWrites(const std::string& root) {
  if (!storage_->traits().creates_by_condition) return;
  const std::string probe = Cat(root, "/", kSideFolder, "/", kConditionProbeName);
  for (int created = 0, failures = 0; created < 3 && !conditions_hold_;) {
    try {
      if (storage_->CreateIfAbsent(probe, "")) {
        ++created;
      } else {
        conditions_hold_ = true;
      }
    } catch (const StorageError&) {
      // MinIO closes the connection after a refusal, and clients do not resend a conditional PUT.
      if (++failures == 3) throw;
    }
  }
  if (conditions_hold_) return;
  BestEffort([&] { storage_->Delete(probe); });
  throw UnsupportedError(Cat("The store of ", root,
                             " ignores the condition of a PUT (If-None-Match), so commits could ",
                             "overwrite each other. Nothing was changed. Upgrade the store, or "
                             "commit through a catalog."),
                         root);
}

// The commit lands on the very file that `base` was read from, which implies every requirement.
StoredTable FolderCatalog::Commit(const StoredTable& base, const CommitRequest& request) {
  try {
    return CommitAfter(base, ApplyUpdates(*base.metadata, ParseJson(request.updates)),
                       request.base_is_confirmed);
  } catch (const Malformed& cause) {
    throw InputError(Cat("The commit does not fit the table: ", cause.what(), "."));
  }
}

StoredTable FolderCatalog::Replace(const StoredTable& base, const TableMetadata& next) {
  return CommitAfter(base, next, /*base_is_confirmed=*/false);
}

StoredTable FolderCatalog::CommitAfter(const StoredTable& base, const TableMetadata& next,
                                       bool base_is_confirmed) {
  TableMetadata logged = next;
  if (NormalizePath(next.location) == NormalizePath(base.metadata->location))
    LogPreviousVersion(logged, base);
  const std::string text = MetadataToJson(logged);
  const uint64_t version = base.version + 1;
  const std::string path = MetadataPath(ParentOf(base.metadata_location), version);
  StoredTable committed{base.root, path, version, Stamped(std::move(logged), path, text),
                        FlagProperty(next, property::kOtherCatalog, false)};

  RequireConditionalWrites(base.root);
  if (!base_is_confirmed) ConfirmNewest(base);
  if (!Publish(ParentOf(path), version, text)) ThrowOtherVersion(base.version, version);
  if (!IsStillThere(base)) {
    ThrowUnknownOutcome(
        version, "The version before it can no longer be seen, so the table may have moved on.");
  }
  // Where a look costs a round trip, no file has this status, so the text is compared.
  committed.as_committed = FileStatus();
  if (!storage_->traits().has_round_trips) {
    BestEffort([&] {
      const auto status = storage_->Stat(path);
      if (status && storage_->ReadAll(path) == text) committed.as_committed = status;
    });
  }
  BestEffort([&] { AdvanceHint(storage_, ParentOf(path), version); });
  return committed;
}

// On an object store, no lock keeps the table from being dropped and made again during a commit.
bool FolderCatalog::IsStillThere(const StoredTable& base) {
  bool is_there = false;
  BestEffort([&] {
    is_there = storage_->traits().creates_by_condition
                   ? WasReadFrom(base, ReadMetadataText(*storage_, base.metadata_location))
                   : storage_->Stat(base.metadata_location).has_value();
  });
  return is_there;
}

// Without this, a writer that is far behind could commit into the hole that pruning left.
void FolderCatalog::ConfirmNewest(const StoredTable& base) {
  const std::string folder = ParentOf(base.metadata_location);
  // A catalog that has been given the table leaves no sign but files whose names we cannot guess.
  bool is_newest = false;
  bool has_catalog_files = false;
  InOneRoundTrip(*storage_, {[&] { is_newest = IsStillNewest(base); },
                             [&] { has_catalog_files = HasFilesOfCatalog(*storage_, folder); }});
  if (is_newest && !has_catalog_files) return;
  const MetadataListing listing(*storage_, folder);
  RefuseRivalCatalog(listing);
  const MetadataName& newest = listing.Newest();
  if (newest.version != base.version) ThrowOtherVersion(base.version, newest.version);
  if (!WasReadFrom(base, ReadMetadataText(*storage_, listing.PathOf(newest))))
    ThrowReplaced(base.root, base.version, newest.version);
}

// The commit point. Returns false if another writer took the version.
bool FolderCatalog::Publish(const std::string& folder, uint64_t version, const std::string& text) {
  const std::string path = MetadataPath(folder, version);
  const bool may_land_later = storage_->FailedWritesMayLandLater();
  // Sending the same bytes again is safe, and settles a request that is still under way.
  for (int tries_left = storage_->traits().creates_by_condition ? 2 : 0;; --tries_left) {
    std::exception_ptr failure;
    bool created = false;
    try {
      created = storage_->CreateIfAbsent(path, text);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    try {
      // A write that failed, or that was retried and found the name taken, may be ours all the
      // same.
      if (!created && (failure || may_land_later)) {
        if (storage_->Stat(path)) {
          const std::string found = storage_->ReadAll(path);
          if (found.empty()) throw StorageError("Its file has been pruned since.");
          created = found == text;
          failure = nullptr;
        } else if (tries_left > 0) {
          CurrentClockAndRandom().Sleep(kPauseBeforeResendUs);
          continue;
        } else if (may_land_later) {
          if (failure) std::rethrow_exception(failure);
          if (storage_->traits().creates_by_condition)
            throw StorageError("The store says that another write to it is under way.");
        }
      }
      if (created) storage_->SyncFolder(folder);
    } catch (const std::exception& cause) {
      ThrowUnknownOutcome(version, cause.what());
    }
    if (failure) std::rethrow_exception(failure);
    return created;
  }
}

void FolderCatalog::PruneMetadata(const StoredTable& newest) {
  oldest_version_ = PruneOldVersions(
      *storage_, newest, must_list_ ? std::nullopt : std::optional(oldest_version_.load()));
}

}  // namespace intarsia
