// Nothing keeps identifier fields unique, and a patch that had to find its row again by a repeated
// key could land on the wrong one.
#pragma once

#include "jobs/runner.h"

namespace intarsia {

// One serves all attempts of a commit, and checks only what is new to it.
class PatchKeyCheck {
 public:
  PatchKeyCheck(Transaction& transaction, Runner& runner)
      : transaction_(transaction), runner_(runner) {}

  // Throws KeyMatchError if a row of the new patches shares its key with another of the base.
  void Run(const DataFiles& patches, const std::vector<int>& equality_ids);

 private:
  Transaction& transaction_;
  Runner& runner_;
  // These patches have unique keys among those files.
  std::set<std::string> checked_patches_;
  FileVersions checked_files_;
};

// The function of Job::Kind::kCheckKeys.
FileChanges RequireUniquePatchKeys(const Task& task);

}  // namespace intarsia
