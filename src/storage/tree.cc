#include "storage/tree.h"

#include "base/text.h"
#include "storage/paths.h"

namespace intarsia {

bool IsLink(Storage& storage, const std::string& path) {
  return storage.Canonical(path) !=
         NormalizePath(Cat(storage.Canonical(ParentOf(path)), "/", BaseName(path)));
}

void ListTree(Storage& storage, const std::string& path, std::vector<std::string>& out) {
  if (storage.Stat(path).value_or(FileStatus()).is_folder && !IsLink(storage, path)) {
    for (const std::string& name : storage.List(path)) ListTree(storage, Cat(path, "/", name), out);
  }
  out.push_back(path);
}

}  // namespace intarsia
