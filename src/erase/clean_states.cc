#include "erase/clean_states.h"

#include <algorithm>

#include "base/row_hash.h"
#include "derive/recompute.h"
#include "edit/file_edit.h"
#include "jobs/runner.h"
#include "maintain/optimize.h"
#include "patch/patch_set.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

bool HasDeletedRows(const FileReader& reader) {
  for (size_t group = 0; group < reader.group_count(); ++group) {
    if (!reader.DeletedRows(group).empty()) return true;
  }
  return false;
}

FileChanges WithoutErasedRows(const Task& task, const FileReader& reader, const Traces& traces) {
  const ErasedRows& erased = traces.rows();
  const bool holds_rows = traces.HoldsRows(*reader.version().data);
  const auto going = RowsByGroup(reader, [&](size_t group) {
    return holds_rows ? Without(erased.Going(erased.In(reader, group)), reader.DeletedRows(group))
                      : RowIndices();
  });
  return RewriteFile(
      *task.table, reader,
      {.dropped = [&](size_t group) { return going[group]; }, .leaves_no_dead_bytes = true},
      task.settings, task.staged);
}

std::string HashOf(const RepairedCells::File& file, DeleteLoader& deletes) {
  uint64_t hash = 0;
  const size_t groups = FileReader(file.version, deletes).group_count();
  for (size_t group = 0; group < groups; ++group) {
    CellEdits cells = file.cells(group).value_or(CellEdits());
    cells.values.push_back(ArrayOf(std::move(cells.rows)));
    for (const ArrayPtr& column : cells.values) {
      for (const uint64_t value : HashValues(column)) hash = ChainHash(hash, value + group);
    }
  }
  return Cat(Dump(IdsOf(file.assigned)), hash);
}

}  // namespace

FileVersions CleanStates::TaintedVersions(const TableState& state, bool is_tag) {
  FileVersions versions = PlanFiles(state, state.current_snapshot());
  std::erase_if(versions, [&](const FileVersion& version) {
    const auto taints = [&](const DataFilePtr& file) { return traces_.Taints(state, *file); };
    if (taints(version.data) || (is_tag && !version.patches.empty()) ||
        std::ranges::any_of(version.patches, taints, &Patch::file))
      return false;
    if (std::ranges::none_of(version.deletes, taints)) return true;
    // A delete file that names none of its rows can simply go.
    const auto [known, is_new] = loses_rows_.try_emplace(version.Identity());
    if (is_new) {
      DeleteLoader deletes(state.shared_from_this());
      known->second = HasDeletedRows(FileReader(version, deletes));
    }
    return !known->second;
  });
  return versions;
}

// `details` holds, for each version, all else that its result depends on.
void CleanStates::Rewrite(const TableStatePtr& state, const FileVersions& versions,
                          const std::vector<std::string>& details,
                          const std::function<FileChanges(size_t, const Task&)>& rewrite,
                          Draft& draft) {
  const auto key_of = [&](size_t i) {
    return Cat(state->metadata().format_version, "/", state->schema().id(), "/", details[i], "/",
               versions[i].Identity());
  };
  std::vector<size_t> places;
  FileVersions undone;
  for (size_t i = 0; i < versions.size(); ++i) {
    if (rewritten_.contains(key_of(i))) continue;
    places.push_back(i);
    undone.push_back(versions[i]);
  }
  const auto results =
      Runner(transaction_).Run(state, {}, OneTaskEach(undone), {"Erasing", [&](const Task& task) {
                                                                  return rewrite(
                                                                      places[task.number], task);
                                                                }});
  transaction_.files().CloseAll();
  for (size_t i = 0; i < places.size(); ++i) rewritten_[key_of(places[i])] = results[i];
  for (size_t i = 0; i < versions.size(); ++i) draft.Apply(versions[i], rewritten_[key_of(i)]);
}

// It goes by the places of all erased rows, and not only of those that this state had: one that
// another engine or retention has removed may still be in its neighbours' cells.
void CleanStates::RepairWindows(const TableStatePtr& state, Draft& draft) {
  const Definitions definitions = traces_.holes() ? DefinitionsOf(*state) : Definitions();
  if (definitions.empty()) return;
  Marks marks;
  marks.deleted.emplace(*traces_.holes());
  const Demand demand{.call = std::bind_front(&DerivedFunctions::Call, &functions_)};
  DeleteLoader deletes(state);
  const auto repair = Recompute(definitions, draft, marks, demand, deletes);
  const std::vector<RepairedCells::File> files = repair->cells().Files();
  FileVersions versions;
  std::vector<std::string> details;
  for (const RepairedCells::File& file : files) {
    versions.push_back(file.version);
    details.push_back(HashOf(file, deletes));
  }
  const auto store = [&](size_t i, const Task& task) {
    return RewriteFile(
        *task.table, FileReader(versions[i], task.deletes),
        {.assigned = files[i].assigned, .cells = files[i].cells, .leaves_no_dead_bytes = true},
        task.settings, task.staged);
  };
  Rewrite(state, versions, details, store, draft);
}

FileChanges CleanStates::Clean(const TableStatePtr& state, bool is_tag) {
  Draft draft(state);
  const FileVersions versions = TaintedVersions(*state, is_tag);
  const auto erase = [&](size_t i, const Task& task) {
    return WithoutErasedRows(task, FileReader(versions[i], task.deletes), traces_);
  };
  Rewrite(state, versions, std::vector(versions.size(), Cat(traces_.rows().revision())), erase,
          draft);
  RepairWindows(state, draft);

  FileChanges changes = draft.OtherChanges();
  FileVersions staying = draft.Plan();
  for (FileVersion& version : staying)
    std::erase_if(version.deletes,
                  [&](const DataFilePtr& file) { return traces_.Taints(*state, *file); });
  changes.superseded = DeadDeletes(*state, staying);
  return changes;
}

}  // namespace intarsia
