// Storing new values for cells, by rewriting or by patching, in one commit.
#pragma once

#include <functional>
#include "commit/file_work.h"
#include "commit/transaction.h"
#include "intarsia/reports.h"
#include "scan/locate.h"
#include "write/dispatcher.h"
#include "write/file_writer.h"

namespace intarsia {

// What an update does to one version of the table.
struct CellPlan {
  MetadataUpdates updates;  // They add the assigned columns that are new.
  Fields assigned;
  FileVersions versions;
  // The cells of versions[i]; an empty function if it has none. Called from several threads.
  std::function<CellSource(size_t i, const FileReader&)> cells;
  // In place of `cells`: workers find them as `job` says, and store them.
  Dispatcher* dispatcher = nullptr;
  Job job;
};

// Stores the cells of one file: in a patch if there are `equality` columns, else by rewriting it.
FileChanges WriteCells(const TableState& target, const FileReader& reader, const Fields& equality,
                       const Fields& assigned, const CellSource& cells,
                       const WriteSettings& settings, StagedFiles& staged);

// Nothing keeps identifier fields unique, and a patch that had to find its row again by a repeated
// key could land on the wrong one. `patches` have a patch in place of each data file.
void RequireUniqueKeys(const FileVersions& patches, const Fields& equality, DeleteLoader& deletes);

CellPlan PlanOf(Fields assigned, std::vector<FileCells> files);

class CellUpdate {
 public:
  // `unique` are columns that are known to tell the addressed rows apart, if any are.
  CellUpdate(Transaction& transaction, UpdateMode mode, Fields unique = {})
      : transaction_(transaction), mode_(mode), unique_(std::move(unique)) {}

  // Throws SchemaMismatchError if the columns cannot be assigned this way. Commit checks too; this
  // is for doing so before long work.
  void Check(const TableState& state, const Fields& assigned) const;

  // `plan` is asked again for each new base, and gives a version that it gave before the same
  // cells.
  UpdateReport Commit(const std::function<CellPlan()>& plan);

 private:
  FileChanges Write(const CellPlan& plan);

  Transaction& transaction_;
  UpdateMode mode_;
  Fields unique_;
  FileWork work_;
};

}  // namespace intarsia
