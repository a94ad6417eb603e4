#include "catalog/service_catalog.h"

#include "catalog/metadata_folder.h"
#include "catalog/outcomes.h"
#include "catalog/properties.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

// A catalog that is given a table at vN numbers its own files from 00000 again.
uint64_t VersionsBeforeCatalog(const TableMetadata& metadata) {
  if (metadata.Property(property::kVersionsBeforeCatalog))
    return NumberProperty(metadata, property::kVersionsBeforeCatalog, 0);
  std::vector<std::string> paths = LoggedFiles(metadata);
  paths.push_back(metadata.file);
  for (size_t i = paths.size() - 1; i > 0; --i) {
    const auto before = ParseMetadataName(BaseName(paths[i - 1]));
    const auto after = ParseMetadataName(BaseName(paths[i]));
    if (before && after && !before->from_catalog && after->from_catalog && after->version == 1)
      return before->version;
  }
  return 0;
}

uint64_t VersionOfFile(const std::string& path, uint64_t versions_before_catalog) {
  const auto name = ParseMetadataName(BaseName(path));
  return name ? name->version + (name->from_catalog ? versions_before_catalog : 0) : 0;
}

// Some catalogs give every file the number 0, and some give none. The time of a change then has to
// serve as its version: it grows, and is the same for every reader.
uint64_t VersionOf(const TableMetadata& metadata, const std::string& path) {
  const uint64_t before = VersionsBeforeCatalog(metadata);
  const uint64_t version = VersionOfFile(path, before);
  const auto name = ParseMetadataName(BaseName(path));
  bool is_numbered = name.has_value();
  if (name && name->from_catalog && name->version == 1) {
    const std::vector<std::string> logged = LoggedFiles(metadata);
    is_numbered = logged.empty() ? metadata.last_sequence_number <= 1
                                 : VersionOfFile(logged.back(), before) + 1 == version;
  }
  return is_numbered ? version : static_cast<uint64_t>(metadata.last_updated_ms);
}

// A REST catalog may be set to send only the snapshots that branches and tags point at.
bool MayLackSnapshots(const TableMetadata& metadata) {
  return !metadata.snapshots.empty() &&
         std::ranges::all_of(metadata.snapshots, [&](const MetadataItem& item) {
           return std::ranges::any_of(
               metadata.refs, [&](const auto& ref) { return ref.second.snapshot_id == item.id; });
         });
}

// Some catalogs refuse to remove a property that is not set.
Json UpdatesToSend(const TableMetadata& base, const std::string& text) {
  Properties properties = base.properties;
  Json updates = Json::array();
  for (Json& update : ParseJson(text)) {
    if (update["action"] == "set-properties") {
      for (const auto& [key, value] : update["updates"].items()) properties[key];
    } else if (update["action"] == "remove-properties") {
      std::erase_if(update["removals"].get_ref<Json::array_t&>(),
                    [&](const Json& key) { return properties.erase(key.get<std::string>()) == 0; });
      if (update["removals"].empty()) continue;
    } else if (update["action"] == "remove-snapshots") {
      // Servers up to Iceberg 1.8 take one id in each.
      for (const Json& id : update["snapshot-ids"])
        updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", Json::array({id})}});
      continue;
    }
    updates.push_back(std::move(update));
  }
  // The log, which tells this, is cut to a length.
  const uint64_t before = VersionsBeforeCatalog(base);
  if (!updates.empty() && before > 0 && !base.Property(property::kVersionsBeforeCatalog)) {
    updates.push_back({{"action", "set-properties"},
                       {"updates", {{property::kVersionsBeforeCatalog, std::to_string(before)}}}});
  }
  return updates;
}

// Snapshot ids are random, so only a commit that adds a snapshot can be recognised.
bool HoldsCommit(const std::optional<StoredTable>& table, const Json& updates) {
  return table && std::ranges::any_of(updates, [&](const Json& update) {
           return update.at("action") == "add-snapshot" &&
                  FindItem(table->metadata->snapshots,
                           Get<int64_t>(update.at("snapshot"), "snapshot-id")) != nullptr;
         });
}

// Iceberg's clients do this, and not the catalog. Nothing outside the table's folder is touched.
void PruneOldMetadata(Storage& storage, const StoredTable& before, const StoredTable& after) {
  // A writer's flushes would leave one every second, for ever.
  const bool is_usual =
      HasFlushes(*after.metadata) && FlagProperty(*after.metadata, property::kGcEnabled, true);
  if (!FlagProperty(*after.metadata, property::kDeleteOldMetadata, is_usual)) return;
  const std::vector<std::string> kept = LoggedFiles(*after.metadata);
  for (const std::string& path : LoggedFiles(*before.metadata)) {
    if (std::ranges::count(kept, path) == 0 && IsRecordedInside(path, before.root))
      storage.Delete(path);
  }
}

}  // namespace

std::vector<std::string> LoggedFiles(const TableMetadata& metadata) {
  return WhileReading("metadata file", metadata.file, [&] {
    std::vector<std::string> paths;
    for (const MetadataItem& entry : metadata.metadata_log)
      paths.push_back(NormalizePath(Get<std::string>(entry.text.Parse(), "metadata-file")));
    return paths;
  });
}

StoredTable ServiceCatalog::Describe(CatalogClient::Entry entry) const {
  const std::string path = NormalizePath(entry.metadata_location);
  auto metadata = entry.metadata_json.empty()
                      ? nullptr
                      : ParseTableMetadata(std::move(entry.metadata_json), path);
  if (!metadata || MayLackSnapshots(*metadata))
    metadata = ParseTableMetadata(ReadMetadataText(*storage_, path), path);
  return {AbsolutePath(metadata->location), path, VersionOf(*metadata, path), metadata};
}

// Neither the names nor the times may show that a file is the later one.
StoredTable ServiceCatalog::DescribeSuccessor(const StoredTable& known,
                                              CatalogClient::Entry entry) const {
  StoredTable next = Describe(std::move(entry));
  const bool has_same_number =
      VersionOfFile(next.metadata_location, 0) == VersionOfFile(known.metadata_location, 0);
  const bool goes_by_time = std::cmp_greater_equal(known.version, known.metadata->last_updated_ms);
  if (next.version <= known.version && (has_same_number || goes_by_time))
    next.version = std::max<uint64_t>(known.version + 1, next.metadata->last_updated_ms);
  return next;
}

StoredTable ServiceCatalog::Reload(const StoredTable& known) {
  CatalogClient::Entry entry = client_->Load(known.metadata_location);
  return NormalizePath(entry.metadata_location) == known.metadata_location
             ? known
             : DescribeSuccessor(known, std::move(entry));
}

std::optional<StoredTable> ServiceCatalog::LoadVersion(const StoredTable& known, uint64_t version) {
  const uint64_t before = VersionsBeforeCatalog(*known.metadata);
  for (size_t i = 0; const std::string& path : LoggedFiles(*known.metadata)) {
    const int64_t time_ms = known.metadata->metadata_log[i++].id;
    if (VersionOfFile(path, before) != version && !std::cmp_equal(time_ms, version)) continue;
    try {
      return Describe({path});
    } catch (const FileNotFoundError&) {
      break;
    }
  }
  return std::nullopt;
}

// Requirements cannot assert a version, so this is what notices a new tag or property.
void ServiceCatalog::ConfirmNewest(const StoredTable& base) {
  const StoredTable newest = Reload(base);
  if (newest.metadata != base.metadata) ThrowOtherVersion(base.version, newest.version);
}

std::optional<StoredTable> ServiceCatalog::LookAgain(const StoredTable& base) {
  try {
    return Reload(base);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

StoredTable ServiceCatalog::Commit(const StoredTable& base, const CommitRequest& request) {
  if (!request.base_is_confirmed) ConfirmNewest(base);
  const Json updates = UpdatesToSend(*base.metadata, request.updates);
  if (updates.empty()) return base;

  using Outcome = CatalogClient::Outcome;
  CatalogClient::Reply reply;
  try {
    reply = client_->Commit({request.requirements, Dump(updates)});
    if (reply.outcome == Outcome::kCommitted) {
      StoredTable committed = DescribeSuccessor(base, std::move(reply.entry));
      BestEffort([&] { PruneOldMetadata(*storage_, base, committed); });
      return committed;
    }
  } catch (const Error& cause) {
    reply = {.outcome = Outcome::kUnknown, .message = cause.what()};
  }
  // Even a refusal can be the answer to a second sending of a request that was carried out.
  const std::optional<StoredTable> now = LookAgain(base);
  if (now && HoldsCommit(now, updates)) return *now;
  if (!now || reply.outcome == Outcome::kUnknown)
    ThrowUnknownOutcome(base.version + 1, reply.message);
  // Catalogs also call a request invalid that another commit has only outdated.
  if (now->metadata != base.metadata) ThrowOtherVersion(base.version, now->version);

  if (reply.outcome == Outcome::kConflict) {
    throw ConflictError(
        Cat("The catalog reports a conflict. ", reply.message, " Nothing was changed."),
        base.version, base.version);
  }
  throw StorageError(
      Cat("The catalog refused the commit. ", reply.message, " Nothing was changed."));
}

}  // namespace intarsia
