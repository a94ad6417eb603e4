#include "edit/repair.h"

#include <algorithm>
#include <unordered_set>

#include "derive/recompute.h"
#include "edit/columns.h"
#include "jobs/runner.h"
#include "write/patcher.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

bool MustBeRewritten(const Repairer::Request& request, const Draft& draft,
                     const FileVersion& version) {
  return draft.IsStaged(version) || request.to_rewrite.contains(version.data->path);
}

// The patches of one commit have no order among themselves, so no two may set one column.
bool ShareAColumn(const FileVersion& version, const std::vector<size_t>& patches,
                  const Fields& columns) {
  return patches.size() > 1 && std::ranges::any_of(columns, [&](const Field& column) {
           return std::ranges::count_if(
                      patches, [&](size_t i) { return version.patches[i].Assigns(column.id); }) > 1;
         });
}

FileChanges MergePatches(const Task& task, const FileReader& reader,
                         const std::vector<size_t>& patches) {
  const Schema& schema = task.table->schema();
  Fields assigned = schema.fields();
  std::erase_if(assigned, [&](const Field& column) {
    const auto is_key = [&](size_t i) {
      return std::ranges::count(reader.patches().file(i).equality_ids(), column.id) > 0;
    };
    const auto sets = [&](size_t i) { return reader.version().patches[i].Assigns(column.id); };
    return std::ranges::any_of(patches, is_key) || std::ranges::none_of(patches, sets);
  });
  const auto cells = [&](size_t group) {
    RowIndices rows;
    for (const size_t i : patches)
      rows = UnionOf(rows, reader.patches().Cells(i, group, {}).value_or(CellEdits()).rows);
    return rows.empty()
               ? std::nullopt
               : std::optional(CellEdits{rows, TakeRows(reader.Columns(group, assigned), rows)});
  };
  FileChanges changes =
      AddPatch(*task.table, reader,
               {EqualityColumns(reader.patches().file(patches[0]), schema), assigned, cells},
               task.settings, task.staged);
  for (const size_t i : patches)
    changes.dropped_patches.push_back(reader.version().patches[i].file);
  return changes;
}

}  // namespace

Fields PatchKeyOrNone(const TableState& state, const Fields& assigned) {
  try {
    return PatchEqualityColumns(state, assigned, {});
  } catch (const SchemaMismatchError&) {
    return {};
  }
}

bool Repairer::IsWorthKeeping(const Attempt& last, const Draft& draft) const {
  if (!last.was_right && last.standing != StandingOf(*draft.base())) return false;
  int64_t own_rows = 0;
  for (const DataFilePtr& file : draft.NewRowFiles()) own_rows += file->record_count;
  int64_t rival_rows = 0;
  for (const FileVersion& version :
       Draft::Differences(Draft(last.draft.base()), Draft(draft.base())).second)
    rival_rows += version.data->record_count;
  return rival_rows < std::max(own_rows, cells_doubted_);
}

void Repairer::Replay(Draft& draft) {
  std::unordered_set<std::string> present;
  for (const FileVersion& version : draft.Plan()) present.insert(version.Identity());
  for (Step& step : std::exchange(steps_, {})) {
    if (present.erase(step.version.Identity()) == 0) continue;
    for (const FileVersion& next : draft.Apply(step.version, step.changes))
      present.insert(next.Identity());
    steps_.push_back(std::move(step));
  }
}

void Repairer::Repair(const Request& request, const Definitions& definitions, const Draft& held,
                      Draft& draft) {
  const std::optional<Attempt> last = std::exchange(last_, std::nullopt);
  std::string meaning = MeaningOf(*request.target, definitions);
  const auto go_on = [&] {
    try {
      if (!last || last->meaning != meaning || !IsWorthKeeping(*last, draft)) return false;
      Draft next = draft;
      Replay(next);
      RepairSince(last->draft, /*goes_on=*/true, request, definitions, next);
      draft = std::move(next);
      return true;
    } catch (const CorruptTableError&) {
      return false;  // The last attempt's base may have expired.
    }
  };
  if (!go_on()) {
    steps_.clear();
    cells_doubted_ = 0;
    tallies_.clear();
    RepairSince(held, /*goes_on=*/false, request, definitions, draft);
  }
  const Staleness before(draft.base(), definitions);
  last_ = {draft, std::move(meaning), before.standing,
           request.stale != nullptr || before.is_clean()};
}

void Repairer::RepairSince(const Draft& from, bool goes_on, const Request& request,
                           const Definitions& definitions, Draft& draft) {
  const Staleness* stale = request.stale;
  const auto is_at_hand = [&](const Definition& definition) {
    return functions_.Find(definition) != nullptr;
  };
  Demand demand = stale != nullptr && !goes_on ? stale->demand : Demand();
  const Comparison comparison{
      ThoseToCompare(definitions, demand),
      [&](const Definition& function, const FileVersion& version) {
        // Values that cannot be checked stay, and go on counting as stale.
        if (stale != nullptr && stale->demand.whole.contains(function.column.id) &&
            !is_at_hand(function))
          return true;
        return !draft.IsTouched(version) && (stale == nullptr || stale->IsClean(function));
      },
      demand.cutoff};
  for (const Definition& definition : definitions) {
    if (definition.is_function() && !is_at_hand(definition))
      demand.whole.erase(definition.column.id);
  }

  // On an object store, the last file of a plain append is sent along with the commit.
  const auto [olds, news] = Draft::Differences(from, draft);
  if (!olds.empty() || !news.empty()) transaction_.files().CloseAll();
  DeleteLoader deletes(request.target);
  Marks marks;
  MarkDifferences(from, draft, comparison, deletes, marks);
  for (const Definition* definition : comparison.definitions) {
    if (!request.fills_nulls || !definition->is_function()) continue;
    MarkNulls(goes_on ? news : draft.Plan(), definition->column, deletes, marks);
  }
  Compute(request, definitions, marks, std::move(demand), draft);
}

void Repairer::AddFunctionCells(const Request& request, const Definitions& definitions,
                                const Definition& function, const FileVersions& files,
                                const std::vector<FileChanges>& results, Draft& draft) {
  Attempt attempt = std::exchange(last_, std::nullopt).value();
  const Draft held = draft;
  Take(files, results, draft);
  Comparison comparison{ThoseToCompare(definitions, {}),
                        [](const auto&, const auto&) { return false; }};
  std::erase_if(comparison.definitions, [&](const Definition* definition) {
    return !HasField(definition->inputs, function.column.id);
  });
  DeleteLoader deletes(request.target);
  Marks marks;
  MarkDifferences(held, draft, comparison, deletes, marks);
  Definitions others = definitions;
  std::erase_if(others,
                [&](const Definition& other) { return other.column.id == function.column.id; });
  Compute(request, others, marks, {}, draft);
  attempt.draft = draft;
  last_ = std::move(attempt);
}

void Repairer::FillNulls(const Request& request, const Definitions& definitions,
                         const Definition& function, Draft& draft) {
  Attempt attempt = std::exchange(last_, std::nullopt).value();
  DeleteLoader deletes(request.target);
  Marks marks;
  MarkNulls(draft.Plan(), function.column, deletes, marks);
  Compute(request, definitions, marks, {}, draft);
  attempt.draft = draft;
  last_ = std::move(attempt);
}

void Repairer::Compute(const Request& request, const Definitions& definitions, const Marks& marks,
                       Demand demand, Draft& draft) {
  demand.only_counts = request.only_counts;
  if (!request.only_counts) demand.call = std::bind_front(&DerivedFunctions::Call, &functions_);
  DeleteLoader deletes(request.target);
  // Finding the rows in reach, reading them and patching them each go over the same chunks.
  if (demand.whole.empty()) deletes.StartCache();
  const auto repair = Recompute(definitions, draft, marks, demand, deletes);
  for (const auto& [id, tally] : repair->tallies()) {
    tallies_[id].differing += tally.differing;
    cells_doubted_ = std::max(cells_doubted_, tallies_[id].doubted += tally.doubted);
  }
  Store(request, repair->cells().Files(), deletes, draft);
  Settle(request, draft);
}

void Repairer::Store(const Request& request, const std::vector<RepairedCells::File>& files,
                     DeleteLoader& deletes, Draft& draft) {
  FileVersions versions;
  for (const RepairedCells::File& file : files) versions.push_back(file.version);
  const auto store = [&](const Task& task) {
    const auto& [version, assigned, cells] = files[task.number];
    const FileReader reader(version, deletes);
    const bool patches =
        request.mode == UpdateMode::kPatch && !MustBeRewritten(request, draft, version);
    const Fields key = patches ? PatchKeyOrNone(*task.table, assigned) : Fields();
    return key.empty()
               ? RewriteFile(*task.table, reader, {assigned, cells}, task.settings, task.staged)
               : AddPatch(*task.table, reader, {key, assigned, cells}, task.settings, task.staged);
  };
  const char* step = request.mode == UpdateMode::kPatch ? "Patching" : "Rewriting";
  Take(versions, Runner(transaction_).Run(request.target, {}, OneTaskEach(versions), {step, store}),
       draft);
}

void Repairer::Settle(const Request& request, Draft& draft) {
  const Fields derived = DerivedColumns(*request.target);
  FileVersions versions = draft.Touched();
  std::erase_if(versions, [&](const FileVersion& version) {
    if (MustBeRewritten(request, draft, version))
      return version.patches.empty() && version.deletes.empty();
    return !ShareAColumn(version, draft.StagedPatches(version), derived);
  });
  const auto settle = [&](const Task& task) {
    const FileReader reader(task.versions[0], task.deletes);
    return MustBeRewritten(request, draft, reader.version())
               ? RewriteFile(*task.table, reader, {}, task.settings, task.staged)
               : MergePatches(task, reader, draft.StagedPatches(reader.version()));
  };
  Take(versions,
       Runner(transaction_).Run(request.target, {}, OneTaskEach(versions), {"Rewriting", settle}),
       draft);
}

void Repairer::Take(const FileVersions& files, const std::vector<FileChanges>& results,
                    Draft& draft) {
  if (!files.empty()) transaction_.files().CloseAll();
  for (size_t i = 0; i < files.size(); ++i) {
    draft.Apply(files[i], results[i]);
    steps_.push_back({files[i], results[i]});
  }
}

FileChanges Repairer::OtherChanges(const Draft& draft) const {
  FileChanges changes = draft.OtherChanges();
  for (const Step& step : steps_) {
    changes.bytes_copied += step.changes.bytes_copied;
    changes.bytes_encoded += step.changes.bytes_encoded;
  }
  return changes;
}

}  // namespace intarsia
