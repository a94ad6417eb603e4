// Listing and deleting many files, without following links.
#pragma once

#include <string>
#include <vector>
#include "intarsia/object_store.h"

namespace intarsia {

bool IsLink(Storage& storage, const std::string& path);

// Adds `path` and all below it to `out`. Children come before their folder.
void ListTree(Storage& storage, const std::string& path, std::vector<ListedObject>& out);

// The names of the folders directly inside one.
std::vector<std::string> ListFolders(Storage& storage, const std::string& folder);

// In order on a disk; in bulk on an object store.
void DeleteAll(Storage& storage, const std::vector<std::string>& paths);

}  // namespace intarsia
