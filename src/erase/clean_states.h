// Making states of a table that hold no trace of the erased rows.
#pragma once

#include "commit/transaction.h"
#include "edit/functions.h"
#include "erase/traces.h"
#include "jobs/job.h"

namespace intarsia {

// One serves all attempts of a commit. States that shared a file share its successor.
class CleanStates {
 public:
  CleanStates(Transaction& transaction, const Traces& traces)
      : transaction_(transaction), traces_(traces) {}

  // The files that are rewritten in the current snapshot of `state`, leaving aside derived cells.
  // A tag's copy keeps no patch.
  FileVersions TaintedVersions(const TableState& state, bool is_tag);
  FileChanges Clean(const TableStatePtr& state, bool is_tag);

 private:
  void Rewrite(const TableStatePtr& state, const FileVersions& versions,
               const std::vector<std::string>& details,
               const std::function<FileChanges(size_t version, const Task&)>& rewrite,
               Draft& draft);
  void RepairWindows(const TableStatePtr& state, Draft& draft);

  Transaction& transaction_;
  const Traces& traces_;
  DerivedFunctions functions_{transaction_.handle().functions()};
  std::map<std::string, bool> loses_rows_;  // By version.
  std::map<std::string, FileChanges> rewritten_;
};

}  // namespace intarsia
