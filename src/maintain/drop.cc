#include "maintain/drop.h"

#include "catalog/folder_catalog.h"
#include "catalog/properties.h"
#include "storage/paths.h"
#include "storage/tree.h"

namespace intarsia {
namespace {

// A table that cannot be read can still be dropped.
void RefuseSharedFiles(const std::shared_ptr<Storage>& storage, const std::string& root) {
  try {
    if (FlagProperty(*FolderCatalog(storage).Load(root).metadata, property::kGcEnabled, true))
      return;
  } catch (const CorruptTableError&) {
    return;
  } catch (const UnsupportedError&) {
    return;
  }
  throw UnsupportedError(
      "The table has gc.enabled=false: its files may be shared with another table, so it cannot be "
      "dropped. If they are not, remove that property.");
}

}  // namespace

void DropTableFolder(const std::shared_ptr<Storage>& storage, const std::string& root) {
  const MetadataListing listing(*storage, root + "/metadata");
  if (listing.files().empty())
    throw TableNotFoundError(Cat("There is no table at ", root, " to drop."), root);
  RefuseSharedFiles(storage, root);
  std::vector<std::string> paths;
  ListTree(*storage, root, paths);
  for (const std::string& path : paths) {
    const std::string folder = ParentOf(path);
    if (folder != listing.folder() && BaseName(folder) == "metadata" &&
        ParseMetadataName(BaseName(path))) {
      throw UnsupportedError(Cat("Another table lies inside this one, at ", ParentOf(folder),
                                 ". Nothing was deleted. Move or drop it first."),
                             ParentOf(folder));
    }
  }
  // Oldest first and before all else: cut short, the table is whole at its newest version, or gone.
  if (!IsLink(*storage, root) && !IsLink(*storage, listing.folder())) {
    storage->Delete(Cat(listing.folder(), "/", kVersionHintName));
    for (const MetadataName& file : listing.files()) storage->Delete(listing.PathOf(file));
    storage->SyncFolder(listing.folder());
  }
  for (const std::string& path : paths) storage->Delete(path);
}

}  // namespace intarsia
