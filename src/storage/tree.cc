#include "storage/tree.h"

#include "base/text.h"
#include "storage/paths.h"

namespace intarsia {

bool IsLink(Storage& storage, const std::string& path) {
  return storage.Canonical(path) !=
         NormalizePath(Cat(storage.Canonical(ParentOf(path)), "/", BaseName(path)));
}

void ListTree(Storage& storage, const std::string& path, std::vector<ListedObject>& out) {
  if (ObjectStore* store = storage.object_store()) {
    RefuseWebAddress(path, "listed");
    std::ranges::move(store->List(path, "", ""), std::back_inserter(out));
    return;
  }
  const auto status = storage.Stat(path);
  if (status && status->is_folder && !IsLink(storage, path)) {
    for (const std::string& name : storage.List(path)) ListTree(storage, Cat(path, "/", name), out);
  }
  // A link that leads nowhere has no status, and no age at which it would be litter.
  out.push_back({path, status.value_or(FileStatus{.modified_ms = INT64_MAX})});
}

std::vector<std::string> ListFolders(Storage& storage, const std::string& folder) {
  std::vector<std::string> names;
  if (ObjectStore* store = storage.object_store()) {
    RefuseWebAddress(folder, "listed");
    for (const ListedObject& object : store->ListFolder(folder)) {
      if (object.status.is_folder) names.push_back(BaseName(object.url));
    }
    return names;
  }
  names = storage.List(folder);
  std::erase_if(names, [&](const std::string& name) {
    return !storage.Stat(Cat(folder, "/", name)).value_or(FileStatus()).is_folder;
  });
  return names;
}

void DeleteAll(Storage& storage, const std::vector<std::string>& paths) {
  if (ObjectStore* store = storage.object_store(); store != nullptr && !paths.empty()) {
    RefuseWebAddress(paths[0], "written");
    store->Delete(paths);
    return;
  }
  for (const std::string& path : paths) storage.Delete(path);
}

}  // namespace intarsia
