// Listing everything below a folder, without following links.
#pragma once

#include <string>
#include <vector>
#include "intarsia/storage.h"

namespace intarsia {

bool IsLink(Storage& storage, const std::string& path);

// Adds `path` and all below it to `out`. Children come before their folder.
void ListTree(Storage& storage, const std::string& path, std::vector<std::string>& out);

}  // namespace intarsia
