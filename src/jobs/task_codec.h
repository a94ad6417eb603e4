// Jobs, tasks and their results as bytes. Only the same release of the library reads them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "jobs/job.h"

namespace intarsia {

// A job as a worker gets it.
struct JobRequest {
  Job job;
  // Workers record each result under this name, and hand out a recorded one again.
  std::optional<std::string> resume;
  StoredTable table;
};
std::string EncodeJob(const Job& job, const std::optional<std::string>& resume,
                      const TableState& table);
JobRequest DecodeJob(std::string_view bytes);

// Equal for jobs that give the same result for the same files, in any process.
std::string JobKey(Job job, const TableState& table);

struct TaskRequest {
  std::string key;  // The job's key, and the files' identities.
  FileVersions versions;
};
std::string EncodeTask(const TaskRequest& task);
TaskRequest DecodeTask(std::string_view bytes);

// The decoders throw InputError for damaged bytes, and this one also for the result of another
// task.
std::string EncodeResult(const TaskRequest& task, const FileChanges& changes);
FileChanges DecodeResult(const TaskRequest& task, std::string_view bytes);

}  // namespace intarsia
