#include "maintain/drop.h"

#include <array>
#include "catalog/folder_catalog.h"
#include "catalog/properties.h"
#include "catalog/rival_catalog.h"
#include "catalog/service_catalog.h"
#include "catalog/side_files.h"
#include "maintain/reachable_files.h"
#include "storage/folder_lock.h"
#include "storage/paths.h"
#include "storage/requests.h"
#include "storage/tree.h"

namespace intarsia {
namespace {

// A table that cannot be read can still be dropped.
std::optional<StoredTable> LoadIfReadable(const std::shared_ptr<Storage>& storage,
                                          const std::string& root) {
  try {
    return FolderCatalog(storage).Load(root);
  } catch (const CorruptTableError&) {
    return std::nullopt;
  } catch (const UnsupportedError&) {
    return std::nullopt;
  }
}

void RefuseSharedFiles(const std::shared_ptr<Storage>& storage, const std::string& root,
                       const MetadataListing& listing) {
  RefuseLaterCatalogCommits(*storage, listing);
  const auto table = LoadIfReadable(storage, root);
  const bool has_only_catalog_files =
      !listing.has_hint() && std::ranges::all_of(listing.files(), &MetadataName::from_catalog);
  // No catalog knows of a copy.
  const bool is_owned = table ? table->other_catalog &&
                                    storage->Canonical(NormalizePath(table->metadata->location)) ==
                                        storage->Canonical(root)
                              : has_only_catalog_files;
  if (is_owned) ThrowOwnedByCatalog(root);
  if (!table || FlagProperty(*table->metadata, property::kGcEnabled, true)) return;
  throw UnsupportedError(
      "The table has gc.enabled=false: its files may be shared with another table, so it cannot be "
      "dropped. If they are not, remove that property.");
}

[[noreturn]] void RefuseEntry(const std::string& root, const std::string& entry) {
  throw InputError(Cat(root, " also holds '", entry, "', which may not be the table's. ",
                       "Nothing was deleted. Move it out first."),
                   root);
}

// Iceberg's writers put one into the name of every file.
bool HasUuid(const std::string& name) {
  const std::vector<std::string> parts = Split(name, '-');
  for (size_t i = 0; i + 4 < parts.size(); ++i) {
    if (parts[i].size() >= 8 && parts[i + 1].size() == 4 && parts[i + 2].size() == 4 &&
        parts[i + 3].size() == 4 && parts[i + 4].size() >= 12)
      return true;
  }
  return false;
}

std::set<std::string> FilesInUse(const std::shared_ptr<Storage>& storage, const std::string& root) {
  auto table = LoadIfReadable(storage, root);
  if (!table) return {};
  const auto state =
      std::make_shared<TableState>(std::make_shared<FolderCatalog>(storage), *std::move(table),
                                   std::make_shared<ManifestCache>());
  std::set<std::string> paths;
  for (const std::string& path :
       ReachableFiles(*state, state->metadata().AllSnapshots(), OnUnreadable::kSkip))
    paths.insert(storage->Canonical(path));
  return paths;
}

// The table may have been created around a folder named "data" that the user had.
void RefuseFilesOfUser(const std::shared_ptr<Storage>& storage, const std::string& root,
                       const std::vector<ListedObject>& listed) {
  std::optional<std::set<std::string>> used;
  for (const auto& [path, status] : listed) {
    if (path == root) continue;
    const std::string inside = path.substr(root.size() + 1);
    const std::string entry = Split(inside, '/').at(0);
    constexpr std::array kOurs = {"data", "metadata", kSideFolder, ".DS_Store"};
    if (std::ranges::count(kOurs, entry) == 0) RefuseEntry(root, entry);
    const std::string name = BaseName(path);
    if (entry != "data" || status.is_folder || name.starts_with('.') || HasUuid(name) ||
        IsLink(*storage, path))
      continue;
    if (!used) used = FilesInUse(storage, root);
    if (!used->contains(storage->Canonical(path))) RefuseEntry(root, inside);
  }
}

// Before all else, and the newest last: cut short, the table is whole and current, or gone.
void DeleteVersions(Storage& storage, const MetadataListing& listing) {
  storage.Delete(Cat(listing.folder(), "/", kVersionHintName));
  for (const MetadataName& file : listing.files()) {
    if (&file == &listing.files().back()) storage.SyncFolder(listing.folder());
    storage.Delete(listing.PathOf(file));
  }
  storage.SyncFolder(listing.folder());
}

}  // namespace

void DropTableFolder(const std::shared_ptr<Storage>& storage, const std::string& root) {
  const auto lock = LockFolder(*storage, root + "/metadata", LockMode::kExclusive);
  const MetadataListing listing(*storage, root + "/metadata");
  if (listing.files().empty())
    throw TableNotFoundError(Cat("There is no table at ", root, " to drop."), root);
  RefuseSharedFiles(storage, root, listing);
  std::vector<ListedObject> listed;
  ListTree(*storage, root, listed);
  std::vector<std::string> paths;
  for (const auto& [path, status] : listed) {
    paths.push_back(path);
    const std::string folder = ParentOf(path);
    if (folder != listing.folder() && BaseName(folder) == "metadata" &&
        ParseMetadataName(BaseName(path))) {
      throw UnsupportedError(Cat("Another table lies inside this one, at ", ParentOf(folder),
                                 ". Nothing was deleted. Move or drop it first."),
                             ParentOf(folder));
    }
  }
  RefuseFilesOfUser(storage, root, listed);
  if (!IsLink(*storage, root) && !IsLink(*storage, listing.folder()))
    DeleteVersions(*storage, listing);
  DeleteAll(*storage, paths);
}

void CheckCanPurge(const TableState& state) {
  const auto refuse = [&](const std::string& sign) {
    throw UnsupportedError(
        Cat("The table at ", state.root(), " has ", sign,
            ", so its files may be shared with others. Nothing was "
            "deleted. Drop it with the catalog's own tools, which can leave the files."));
  };
  const TableMetadata& metadata = state.metadata();
  if (!FlagProperty(metadata, property::kGcEnabled, true)) refuse("gc.enabled=false");
  std::set<std::string> paths =
      ReachableFiles(state, metadata.AllSnapshots(), OnUnreadable::kThrow, /*with_removed=*/true);
  for (const std::string& path : LoggedFiles(metadata)) paths.insert(path);
  paths.insert(state.stored().metadata_location);
  for (const std::string& path : paths) {
    if (!IsRecordedInside(path, state.root())) refuse("a file outside its location, " + path);
  }
}

bool UndoCreate(const TableState& state) {
  if (!state.is_opened_by_path())
    throw UnsupportedError("The table belongs to a catalog, so drop it there.", state.root());
  Storage& storage = state.storage();
  const auto lock = LockFolder(storage, state.root() + "/metadata", LockMode::kExclusive);
  // Listed first: where there is no lock, a version that comes later is not among those deleted.
  const MetadataListing listing(storage, state.root() + "/metadata");
  if (state.Newest()->version() != 1 || state.current_snapshot() || listing.Newest().from_catalog)
    return false;
  DeleteVersions(storage, listing);
  if (!storage.traits().lacks_locks) return true;
  const MetadataListing since(storage, listing.folder());
  if (since.files().empty()) {
    storage.Delete(SidePath(state, kConditionProbeName));
    return true;
  }
  // Other engines find that version only by the hint.
  storage.Replace(Cat(since.folder(), "/", kVersionHintName),
                  std::to_string(since.Newest().version));
  return false;
}

}  // namespace intarsia
