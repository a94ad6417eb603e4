#include "jobs/runner.h"

#include "base/parallel.h"
#include "patch/patch_set.h"

namespace intarsia {

namespace {

std::string TaskKey(std::string job_key, const FileVersions& versions) {
  for (const FileVersion& version : versions) job_key += Cat("\n\n", version.Identity());
  return job_key;
}

}  // namespace

void Runner::MatchPatches() {
  const TableStatePtr base = transaction_.shared_base();
  if (executor_ == nullptr || !MayNeedMatching(*base)) return;
  const FileChanges found =
      Run(base, {Job::Kind::kMatchPatches}, {FileVersions()}, {"Matching keys"})[0];
  transaction_.AssumePatches(PatchesAsMatched(*base, found.added_patches, found.dropped_patches));
}

std::string Runner::KeyOf(const Job& job, const TableState& table) const {
  if (executor_ != nullptr) return JobKey(job, table);
  // Within one call, this is all that can differ. A schema's id can come back, while the ids that
  // new columns get do not.
  const TableState& base = transaction_.base();
  return Cat(static_cast<int>(job.kind), "/", job.plans_table() ? base.version() : 0, "/",
             base.schema().id(), "/", base.metadata().last_column_id, "/",
             base.metadata().format_version, "/", table.schema().id());
}

std::vector<FileChanges> Runner::Run(const TableStatePtr& table, const Job& job,
                                     const std::vector<FileVersions>& files, const Work& work) {
  may_have_records_ = may_have_records_ || work.compute;
  const std::string job_key = KeyOf(job, *table);
  std::vector<std::string> keys;
  std::vector<Pending> pending;
  for (const FileVersions& versions : files) {
    std::string key = TaskKey(job_key, versions);
    if (!results_.contains(key)) pending.push_back({keys.size(), {key, versions}});
    keys.push_back(std::move(key));
  }
  if (!pending.empty() && executor_ != nullptr) RunElsewhere(*table, job, pending, work);
  if (!pending.empty() && executor_ == nullptr) RunHere(table, job, pending, work);

  std::vector<FileChanges> results;
  for (const std::string& key : keys) {
    const auto result = results_.find(key);
    if (result == results_.end())
      throw InputError("The executor left a task without a result. Nothing was changed.");
    results.push_back(result->second);
  }
  return results;
}

FileChanges Runner::RunOnEach(const TableStatePtr& table, const Job& job, const FileVersions& files,
                              const Work& work) {
  return AddedUp(Run(table, job, OneTaskEach(files), work));
}

FileVersions Runner::Unfinished(const TableState& table, const Job& job, FileVersions files) const {
  const std::string job_key = KeyOf(job, table);
  std::erase_if(
      files, [&](const FileVersion& file) { return results_.contains(TaskKey(job_key, {file})); });
  return files;
}

int64_t Runner::RowsComputed() const {
  int64_t rows = 0;
  for (const auto& [key, result] : results_) rows += result.computed.computed;
  return rows;
}

void Runner::RunHere(const TableStatePtr& table, const Job& job, const std::vector<Pending>& tasks,
                     const Work& work) {
  const WriteSettings settings(*table);
  DeleteLoader deletes(table);
  const auto task = [&](const Pending& pending) {
    return Task{pending.number, pending.request.versions, job,      table, settings,
                deletes,        transaction_.files(),     finished_};
  };
  if (work.compute) {
    int64_t rows = 0;
    for (const Pending& pending : tasks) {
      for (const FileVersion& version : pending.request.versions)
        rows += version.data->record_count;
    }
    Progress progress("Computing", "rows", rows);
    for (const Pending& pending : tasks) work.compute(task(pending), progress);
  }

  Progress progress(work.step, "bytes", BytesOf(tasks));
  std::vector<FileChanges> results(tasks.size());
  const auto run = [&](size_t i) {
    results[i] = work.run(task(tasks[i]));
    progress.Advance(TotalBytes(tasks[i].request.versions));
  };
  if (work.needs_all_memory) {
    for (size_t i = 0; i < tasks.size(); ++i) run(i);
  } else {
    ParallelFor(tasks.size(), run);
  }
  for (size_t i = 0; i < tasks.size(); ++i) results_[tasks[i].request.key] = std::move(results[i]);
}

void Runner::RunElsewhere(const TableState& table, const Job& job,
                          const std::vector<Pending>& tasks, const Work& work) {
  // A rerun begins with other rows, so what follows a trail is of no use to it.
  const auto resume = job.plans_table() || job.trail ? std::nullopt : finished_.resume();
  for (size_t i = 0; resume && i < tasks.size(); ++i) finished_.Expect(tasks[i].request.key);
  Progress progress(work.compute ? "Computing" : work.step, "bytes", BytesOf(tasks));
  const auto finish = [&](size_t i, std::string_view result) {
    const TaskRequest& request = tasks.at(i).request;
    FileChanges changes = DecodeResult(request, result);
    if (!resume) transaction_.files().Adopt(NewPaths(changes));
    if (results_.try_emplace(request.key, std::move(changes)).second)
      progress.Advance(TotalBytes(request.versions));
    CheckInterrupt();
  };
  executor_->Run({EncodeJob(job, resume, table), tasks.size(),
                  [&](size_t i) { return EncodeTask(tasks.at(i).request); }, finish});
}

int64_t Runner::BytesOf(const std::vector<Pending>& tasks) {
  int64_t bytes = 0;
  for (const Pending& pending : tasks) bytes += TotalBytes(pending.request.versions);
  return bytes;
}

void Runner::Finish() const {
  if (may_have_records_) finished_.Clear();
}

std::vector<FileVersions> OneTaskEach(const FileVersions& files) {
  std::vector<FileVersions> tasks;
  for (const FileVersion& version : files) tasks.push_back({version});
  return tasks;
}

FileChanges AddedUp(const std::vector<FileChanges>& results) {
  FileChanges total;
  for (const FileChanges& result : results) total.Add(result);
  return total;
}

std::set<std::string> NewPaths(const FileChanges& changes) {
  std::set<std::string> paths;
  for (const DataFilePtr& file : changes.added) paths.insert(file->path);
  for (const DataFilePtr& file : changes.added_patches) paths.insert(file->path);
  return paths;
}

}  // namespace intarsia
