// Running jobs on file versions, here or through an executor, across the attempts of a commit.
#pragma once

#include <map>

#include "commit/transaction.h"
#include "intarsia/executor.h"
#include "jobs/job.h"
#include "jobs/task_codec.h"

namespace intarsia {

// A task's result stands for as long as its files, the job and the schema are unchanged. Its new
// files are the transaction's, unless a worker has made them for a job with a `resume` name: then
// they outlive a failure, until a vacuum.
class Runner {
 public:
  explicit Runner(Transaction& transaction, Executor* executor = nullptr,
                  std::optional<std::string> resume = std::nullopt)
      : transaction_(transaction),
        executor_(executor),
        finished_(transaction.shared_base(), std::move(resume)) {}

  // Call it before each planning. If another engine may have moved patched rows, a worker finds
  // them, and the transaction's base() is replaced. With no executor, planning finds them.
  void MatchPatches();

  // One task and one result for each item of `files`. A worker finds `work` from `job`.
  std::vector<FileChanges> Run(const TableStatePtr& table, const Job& job,
                               const std::vector<FileVersions>& files, const Work& work);
  // One task for each file, with the results added up.
  FileChanges RunOnEach(const TableStatePtr& table, const Job& job, const FileVersions& files,
                        const Work& work);

  // Those of the files for which RunOnEach would have to run a task.
  FileVersions Unfinished(const TableState& table, const Job& job, FileVersions files) const;

  // By a user's function, in all attempts.
  int64_t RowsComputed() const;

  // After the commit: removes what was kept for resuming.
  void Finish() const;

 private:
  struct Pending {
    size_t number;
    TaskRequest request;
  };

  std::string KeyOf(const Job& job, const TableState& table) const;
  void RunHere(const TableStatePtr& table, const Job& job, const std::vector<Pending>& tasks,
               const Work& work);
  void RunElsewhere(const TableState& table, const Job& job, const std::vector<Pending>& tasks,
                    const Work& work);
  static int64_t BytesOf(const std::vector<Pending>& tasks);

  Transaction& transaction_;
  Executor* executor_;
  FinishedWork finished_;
  bool may_have_records_ = executor_ != nullptr;
  std::map<std::string, FileChanges> results_;
};

std::vector<FileVersions> OneTaskEach(const FileVersions& files);
FileChanges AddedUp(const std::vector<FileChanges>& results);
std::set<std::string> NewPaths(const FileChanges& changes);

}  // namespace intarsia
