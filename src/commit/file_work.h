// Work on file versions, across the attempts of a commit.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include "commit/changes.h"

namespace intarsia {

// Work stands for as long as its version and the schema are unchanged; otherwise that file is done
// again.
class FileWork {
 public:
  // Calls work(i), in parallel, for each version that needs it. `task` names it in progress
  // reports.
  FileChanges Run(const TableState& base, const FileVersions& versions, std::string_view task,
                  const std::function<FileChanges(size_t)>& work);

 private:
  std::map<std::string, FileChanges> done_;
};

}  // namespace intarsia
