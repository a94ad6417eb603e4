#include "rows/rebase.h"

#include "base/parallel.h"
#include "edit/cell_guard.h"
#include "edit/columns.h"
#include "edit/follow.h"
#include "edit/trace.h"
#include "keys/key_errors.h"
#include "rows/starting_point.h"

namespace intarsia {
namespace {

void RequireSameRows(const CellGuard& guard, const TableStatePtr& now, Located& found) {
  const KeyCodec codec(guard.key);
  if (const Finding& gone = found.join.unmatched; gone.count > 0)
    throw guard.conflict(Cat("the row ", codec.Describe(gone.examples[0].key), " was deleted"));
  RefuseSharedKey(
      codec, found.join,
      Cat("so the update cannot be rebased. Nothing was changed. Match on more columns with ",
          Option("on", "[...]"), ", or delete the duplicates."));
  DeleteLoader deletes(now);
  ParallelFor(found.files.size(), [&](size_t i) {
    FileCells& file = found.files[i];
    const FileReader reader(file.version, deletes);
    ParallelFor(reader.group_count(), [&](size_t group) {
      if (const auto cells = file.cells(group)) guard.Check(reader, group, cells, cells->rows);
    });
    file.cells = [both = std::move(file.cells), count = guard.assigned.size()](size_t group) {
      auto cells = both(group);
      if (cells) cells->values.resize(count);
      return cells;
    };
  });
}

void Rebase(MatchedUpdate& update, const TableStatePtr& now) {
  if (update.cells.files.empty() || now->metadata().current_snapshot_id() == update.snapshot->id)
    return;
  const uint64_t from = update.expected_version;
  const auto conflict = [&](const std::string& cause) { return CannotRebase(from, *now, cause); };
  const CellGuard guard{update.key, update.assigned, conflict};
  DeleteLoader old_deletes(update.state);
  const auto rows = [&](const std::vector<FileCells>& moved) -> JoinSource {
    if (moved.empty()) return nullptr;
    if (update.key.empty())
      throw conflict(
          "files that it changes were changed, and the table has no key to find their rows by");
    SameColumnsIn(*now, update.key, from);
    return GroupByGroup(
        VersionsOf(moved), old_deletes, [&](const FileReader& reader, size_t file, size_t group) {
          const auto cells = moved[file].cells(group);
          return cells ? std::optional(guard.WithOldValues(reader, group, *cells)) : std::nullopt;
        });
  };
  RowSearch search{update.key, update.needs_unique_key && !KeepsUnique(*now, update.key), rows,
                   [&](Located& found) { RequireSameRows(guard, now, found); }};
  if (search.may_be_repeated) search.all_keys = [&] { return rows(update.cells.files); };
  WhileReadingVersion(from, update.snapshot, *now, [&] { FollowRows(update.cells, now, search); });
  update.state = now;
  update.snapshot = now->current_snapshot();
}

}  // namespace

EditOutcome CommitRebasing(const Transaction& transaction, Editor& editor, MatchedUpdate update,
                           const std::function<AssignedColumns(const TableState&)>& columns_in) {
  const MatchedUpdate first = update;
  return editor.Commit([&] {
    // The files of the last attempt may have expired, where those of the first are kept.
    const auto is_kept = [&](const std::optional<Snapshot>& snapshot) {
      return snapshot && transaction.base().metadata().FindSnapshot(snapshot->id);
    };
    if (!is_kept(update.snapshot) && is_kept(first.snapshot)) update = first;
    AssignedColumns columns = columns_in(transaction.base());
    update.assigned = columns.fields;
    Rebase(update, transaction.shared_base());
    return EditSet{.rows = SettingCells(std::move(columns.fields), update.cells.files),
                   .updates = std::move(columns.updates)};
  });
}

}  // namespace intarsia
