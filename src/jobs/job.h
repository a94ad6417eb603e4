// A job is a function from file versions to changes of files. A task is one call of it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "commit/changes.h"
#include "jobs/finished_work.h"
#include "scan/delete_loader.h"
#include "write/file_writer.h"

namespace intarsia {

// What a backfill's later attempt has to know of the files that other commits have replaced.
struct Trail {
  // A file that the last attempt filled.
  struct Filled {
    FileVersion before;
    FileVersions after;  // What that attempt made of it.
    std::vector<int64_t> failed_rows;
  };

  uint64_t start_version = 0;
  FileVersions began_with;
  std::vector<Filled> filled;
  std::string filled_columns;  // Their schema as JSON, since a new column may get another id now.
};

// All that a worker needs in order to know the function.
struct Job {
  enum class Kind : uint8_t {
    kEdit,  // Its function cannot be sent to a worker.
    kBackfill,
    kFold,
    kMerge,
    // These tasks plan the table for themselves, so that the driver need read no rows.
    kMatchPatches,    // It has no files.
    kFindSharedKeys,  // Its files are a group to merge. It "removes" them if others share a key.
    kCheckKeys,       // Its files are new patches, whose keys must be unique.
    kCheckCells,      // Its files are those that a rival has made, on a table with no key.
  };
  struct Column {
    int id = 0;
    std::string name;  // As the function knows it.
  };

  Kind kind = Kind::kEdit;
  // Of a backfill.
  std::vector<Column> reads;
  std::vector<Column> columns;
  std::optional<Filter> filter;
  std::vector<int> equality_ids;  // With any, cells are stored as patches.
  bool nulls_failures = false;
  // These two change how a result is reached, and not what it is.
  std::optional<int64_t> batch_size;
  std::optional<Trail> trail;
  bool skips_nulls = false;  // It fills one column's nulls, so a null is not worth storing.

  // Its results then hold for one version of the table only.
  bool plans_table() const { return kind >= Kind::kMatchPatches; }
};

struct Task {
  size_t number;  // Among the tasks that are run together.
  const FileVersions& versions;
  const Job& job;
  const TableStatePtr& table;  // With the schema that new files are to have.
  const WriteSettings& settings;
  DeleteLoader& deletes;
  StagedFiles& staged;
  FinishedWork& finished;
};

struct Work {
  const char* step = "";  // Its name in progress reports.
  // Any thread may call it. It removes all of a task's files, or none.
  std::function<FileChanges(const Task&)> run;
  // Comes first, on the calling thread, as a user's function must. It reports the rows done.
  std::function<void(const Task&, Progress&)> compute;
  bool needs_all_memory = false;  // So one task runs at a time.
};

}  // namespace intarsia
