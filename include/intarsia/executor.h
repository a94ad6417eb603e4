// Running the file work of Backfill, Fold and Optimize in other processes. The caller plans and
// commits; workers read and write the table's storage themselves.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "intarsia/options.h"
#include "intarsia/storage.h"

namespace intarsia {

// Jobs, tasks and results are bytes that describe files. They hold no credentials.
struct TaskList {
  std::string job;  // What the tasks share.
  size_t count = 0;
  // Call these only on the thread that Run was called on.
  std::function<std::string(size_t)> task;
  std::function<void(size_t, std::string_view result)> finish;
};

class Executor {
 public:
  virtual ~Executor() = default;

  // Has a TaskRunner run each task, in any order, and hands its result to `finish`. A task may run
  // more than once. If this throws, nothing is committed.
  virtual void Run(const TaskList& tasks) = 0;
};

// A worker's side of a job. One serves any number of its tasks, on any threads.
class TaskRunner {
 public:
  // Throws UnsupportedError for a job from another release of the library.
  TaskRunner(std::string_view job, std::shared_ptr<Storage> storage);

  // Writes the task's files, and returns its result. Only a backfill needs `compute`.
  std::string Run(std::string_view task, const Compute& compute = nullptr) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace intarsia
