// The one path from a change of rows to its commit.
#pragma once

#include <functional>

#include "edit/batch.h"
#include "edit/file_edit.h"
#include "edit/new_rows.h"
#include "jobs/runner.h"

namespace intarsia {

// What an operation does to one version of the table.
struct EditSet {
  RowEdits rows;
  // Called once those are written.
  std::function<NewRows&()> inserts;
  MetadataUpdates updates;  // They add the columns that are new.
  Job job;                  // What a worker needs to make `rows` again.
  // Is told what has become of each of the files of `rows`.
  std::function<void(const std::vector<FileChanges>&)> on_written;
};

struct EditOutcome {
  uint64_t starting_version = 0;
  uint64_t committed_version = 0;
  bool is_duplicate = false;  // The batch was committed before.
  FileChanges edited;         // Without the inserted rows.
};

class Editor {
 public:
  struct Options {
    UpdateMode mode = UpdateMode::kRewrite;
    Fields unique;  // Columns that are known to tell the addressed rows apart, if any are.
    Batch batch;
    bool records_idle_batch = false;  // Its id is committed even if no row changes.
    bool replaces_rows = false;       // The snapshot is an overwrite even if no row goes.
    bool checks_buckets = true;  // False if the operation has looked for its new rows' buckets.
    Properties summary;
    std::optional<int> retries;
    Executor* executor = nullptr;
    std::optional<std::string> resume;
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
  FileChanges EditFiles(EditSet& edits);
  void CheckPatchKeys(const DataFiles& patches, const std::vector<int>& equality_ids);
  std::string OperationOf(const FileChanges& all, const FileChanges& edited, bool may_insert) const;

  Transaction& transaction_;
  Options options_;
  Runner runner_;
  // These patches have unique keys among those files.
  std::set<std::string> checked_patches_;
  FileVersions checked_files_;
};

// Iceberg's name for a snapshot in which rows only go.
std::string OperationOfDeletion(const FileChanges& files);

// The function of Job::Kind::kCheckKeys. Nothing keeps identifier fields unique, and a patch that
// had to find its row again by a repeated key could land on the wrong one.
FileChanges RequireUniquePatchKeys(const Task& task);

}  // namespace intarsia
