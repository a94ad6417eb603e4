// The one path from a change of rows to its commit.
#pragma once

#include <functional>

#include "edit/batch.h"
#include "edit/file_edit.h"
#include "edit/new_rows.h"
#include "edit/patch_keys.h"
#include "edit/repair.h"
#include "jobs/runner.h"

namespace intarsia {

// What an operation does to one version of the table.
struct EditSet {
  RowEdits rows;
  // Called once those are written.
  std::function<NewRows&()> inserts;
  MetadataUpdates updates;  // They add the columns that are new.
  Job job;                  // What a worker needs to make `rows` again.
  // A delete file of equal rows, and what it takes for the files of `rows`, in place of Storing.
  DataFilePtr equality_deletes;
  std::optional<Work> work;
  // Is told what has become of each of the files of `rows`.
  std::function<void(const std::vector<FileChanges>&)> on_written;
};

struct EditOutcome {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  bool is_duplicate = false;  // The batch was committed before.
  FileChanges edited;         // Without the inserted rows, and with the repairs.
  DataFiles inserted;
  std::vector<std::string> lacked_functions;  // The columns that the handle cannot compute.
};

class Editor {
 public:
  struct Options {
    std::optional<UpdateMode> mode;  // With none, repairs go by the table's property.
    Fields unique;  // Columns that are known to tell the addressed rows apart, if any are.
    Batch batch;
    bool records_idle_batch = false;  // Its id is committed even if no row changes.
    bool replaces_rows = false;       // The snapshot is an overwrite even if no row goes.
    bool checks_buckets = true;  // False if the operation has looked for its new rows' buckets.
    Properties summary;
    std::optional<int> retries;
    Executor* executor = nullptr;
    std::optional<std::string> resume;
    // The rows before it go by retention, which changes no derived value.
    std::optional<int64_t> retention_cutoff;
  };

  Editor(Transaction& transaction, Options options)
      : transaction_(transaction),
        options_(std::move(options)),
        runner_(transaction, options_.executor, options_.resume) {}

  // Throws SchemaMismatchError if the columns cannot be assigned this way. Commit checks too; this
  // is for doing so before long work. Returns the columns by which patches would find their rows.
  Fields Check(const TableState& state, const Fields& assigned) const;

  // `build` is asked again for each new base. Only the files that have changed are written again.
  EditOutcome Commit(const std::function<EditSet()>& build);

  // For an operation that matches its columns by name in each version.
  void SetUnique(Fields unique) { options_.unique = std::move(unique); }

  Runner& runner() { return runner_; }

 private:
  // What the operation itself has done to existing files.
  struct Written {
    FileVersions files;
    std::vector<FileChanges> results;
    std::set<std::string> to_rewrite;  // As for the repairer.
    std::vector<int> unchecked_key;    // That of its patches, unless it is known to be unique.
  };

  std::optional<Changes> Prepare(EditSet edits, EditOutcome& outcome);
  Written EditFiles(EditSet& edits, const TableStatePtr& target, const Definitions& definitions);
  void Repair(const EditSet& edits, const TableStatePtr& target, const Definitions& definitions,
              const Written& written, const NewRows* rows, EditOutcome& outcome);
  std::string OperationOf(const EditSet& edits, const FileChanges& all,
                          const FileChanges& edited) const;

  Transaction& transaction_;
  Options options_;
  Runner runner_;
  PatchKeyCheck patch_keys_{transaction_, runner_};
  DerivedFunctions functions_{transaction_.handle().functions()};
  Repairer repairer_{transaction_, functions_};
};

// Iceberg's name for a snapshot in which rows only go.
std::string OperationOfDeletion(const FileChanges& files);

// For a report. `ignored` are the derived columns that the source held.
std::optional<std::string> NoteOnWrite(const EditOutcome& outcome,
                                       const std::vector<std::string>& ignored = {});

}  // namespace intarsia
