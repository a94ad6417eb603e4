#include <algorithm>

#include "base/entry.h"
#include "catalog/folder_catalog.h"
#include "commit/patch_branch.h"
#include "edit/patch_keys.h"
#include "intarsia/executor.h"
#include "maintain/fold.h"
#include "maintain/optimize.h"
#include "maintain/repeated_keys.h"
#include "rows/backfill_guard.h"
#include "rows/backfill_task.h"

namespace intarsia {
namespace {

FileChanges MatchPatches(const Task& task) { return StoreMatchedPatches(*task.table, task.staged); }

Work WorkOf(const Job& job, const Schema& schema, const Compute& compute) {
  switch (job.kind) {
    case Job::Kind::kBackfill:
      return Storing(ComputingCells(schema, job, compute), job);
    case Job::Kind::kFold:
      return {.run = FoldFile};
    case Job::Kind::kMerge:
      return {.run = OptimizeGroup};
    case Job::Kind::kMatchPatches:
      return {.run = MatchPatches};
    case Job::Kind::kFindSharedKeys:
      return {.run = FindSharedKeys};
    case Job::Kind::kCheckKeys:
      return {.run = RequireUniquePatchKeys};
    case Job::Kind::kCheckCells:
      return {.run = RequireUnchangedCells};
    case Job::Kind::kEdit:
      break;
  }
  throw InputError("No worker can do this job.");
}

// Only if it is whole, and a vacuum has taken none of its files.
std::optional<std::string> RecordedResult(const TableState& state, const TaskRequest& request,
                                          FinishedWork& finished) {
  if (!finished.Has(request.key)) return std::nullopt;
  const auto result = std::get<std::string>(ValueAt(*finished.Get(request.key).at(0), 0));
  const auto exists = [&](const std::string& path) {
    return state.storage().Stat(state.Resolve(path)).has_value();
  };
  FileChanges changes = DecodeResult(request, result);
  if (!std::ranges::all_of(NewPaths(changes), exists)) return std::nullopt;
  changes.computed.reused += std::exchange(changes.computed.computed, 0);
  return EncodeResult(request, changes);
}

}  // namespace

struct TaskRunner::Impl {
  JobRequest request;
  TableStatePtr state;
};

TaskRunner::TaskRunner(std::string_view job, std::shared_ptr<Storage> storage) {
  InitializeArrow();
  JobRequest request = DecodeJob(job);
  // The catalog only carries the storage: a worker never commits.
  auto state = std::make_shared<TableState>(std::make_shared<FolderCatalog>(std::move(storage)),
                                            request.table, std::make_shared<ManifestCache>());
  impl_ = std::make_shared<const Impl>(Impl{std::move(request), std::move(state)});
}

std::string TaskRunner::Run(std::string_view task_bytes, const Compute& compute) const {
  // A worker keeps nothing of a file that it has finished.
  const TableStatePtr table = impl_->state->Uncached();
  const Job& job = impl_->request.job;
  return OnTable(table->root(), [&] {
    const TaskRequest request = DecodeTask(task_bytes);
    FinishedWork finished(table, impl_->request.resume);
    if (auto recorded = RecordedResult(*table, request, finished)) return *std::move(recorded);

    const WriteSettings settings(*table);
    DeleteLoader deletes(table);
    StagedFiles staged(table);
    const Task task{0, request.versions, job, table, settings, deletes, staged, finished};
    const Work work = WorkOf(job, table->schema(), compute);
    if (work.compute) {
      Progress progress("Computing", "rows");
      MarkingFailure(finished, [&] { work.compute(task, progress); });
    }
    const FileChanges changes = work.run(task);
    finished.ClearIfUnlistable();
    staged.Sync();
    std::string result = EncodeResult(request, changes);
    staged.Keep(NewPaths(changes));
    try {
      if (finished.resume()) finished.Put(request.key, {RepeatValue(result, {TypeId::kBinary}, 1)});
    } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): it only saves a rerun work.
    }
    return result;
  });
}

}  // namespace intarsia
