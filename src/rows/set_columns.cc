#include "rows/set_columns.h"

#include <unordered_set>
#include "base/parallel.h"
#include "base/text.h"
#include "edit/cell_guard.h"
#include "edit/columns.h"
#include "edit/trace.h"
#include "iceberg/arrow_types.h"
#include "keys/key_errors.h"
#include "patch/patch_set.h"
#include "rows/rebase.h"
#include "rows/starting_point.h"
#include "rows/update.h"
#include "schema/alter.h"

namespace intarsia {
namespace {

// The source's columns, as the version that the caller has seen knows them.
struct SourceColumns {
  uint64_t version;
  Fields key;
  Fields existing;
  arrow::FieldVector added;

  SourceColumns(const TableState& seen, const arrow::Schema& source,
                const SetColumnsOptions& options, uint64_t expected)
      : version(expected) {
    if (seen.awaits_schema())
      throw SchemaMismatchError("The table has no schema yet. Append rows first, which sets it.");
    key = MatchColumns(seen, options.on);
    const Fields table_key = seen.KeyColumns();
    for (const auto& field : source.fields()) {
      const Field* column = seen.schema().FindColumn(field->name());
      if (column == nullptr) {
        added.push_back(field->WithNullable(true));
      } else if (!HasField(table_key, column->id) && !HasField(key, column->id)) {
        existing.push_back(*column);
      } else if (!HasField(key, column->id)) {
        // It cannot be set, so it has to match.
        key.push_back(MatchColumns(seen, std::vector{column->name})[0]);
      }
    }
    if (existing.empty() && added.empty())
      throw SchemaMismatchError("The source has only key columns, so there is nothing to set.");
  }

  AssignedColumns In(const TableState& now) const {
    SameColumnsIn(now, key, version);
    AssignedColumns columns{SameColumnsIn(now, existing, version), AddMissingColumns(now, added)};
    const TableStatePtr target = now.With(columns.updates);
    for (const auto& field : added) {
      if (const auto clash = DescribeOtherType(now, field))
        throw CannotRebase(version, now, Cat("the column ", *clash));
      const Field& column = target->schema().Column(field->name());
      if (HasField(columns.fields, column.id))
        throw CannotRebase(version, now, Cat("another column was renamed to '", column.name, "'"));
      columns.fields.push_back(column);
    }
    return columns;
  }
};

// A row that was there when the values were computed is a rival's doing, and no fault of the
// source.
void RefuseDeletedRow(const MatchedUpdate& update, const StartingPoint& start) {
  const KeyCodec codec(update.key);
  const Values& missing = update.cells.join.unmatched.examples.at(0).key;
  std::optional<Arrays> row(std::in_place);
  for (size_t i = 0; i < missing.size(); ++i)
    row->push_back(RepeatValue(missing[i], update.key[i].type, 1));
  const auto candidates = [&](const Predicate& bounds) {
    return PlanFiles(*start.state, start.snapshot, bounds);
  };
  DeleteLoader deletes(start.state);
  const auto source = [&] { return std::exchange(row, std::nullopt); };
  if (LocateRows(codec, source, candidates, deletes).join.unmatched.count > 0) return;
  throw CannotRebase(update.expected_version, *update.state,
                     Cat("the row ", codec.Describe(missing), " was deleted"));
}

// Each matched cell must have the value that it has in `before`, or none if its row is not there.
void RequireCellsAsBefore(const MatchedUpdate& update, const FileVersions& before) {
  const auto conflict = [&](const std::string& cause) {
    return CannotRebase(update.expected_version, *update.state, cause);
  };
  CellGuard guard{update.key, update.assigned, conflict};
  std::erase_if(guard.assigned,
                [&](const Field& field) { return !update.state->schema().FindRoute(field.id); });
  if (guard.assigned.empty()) return;
  std::unordered_set<std::string> unchanged;
  for (const FileVersion& version : before) unchanged.insert(version.Identity());
  const FileVersions gone = VersionsNotIn(before, update.cells.searched);
  const auto old_values = [&](const FileReader& old, size_t, size_t group) {
    return LiveCells(old, group, guard.assigned);
  };
  DeleteLoader deletes(update.state);
  for (const FileCells& file : update.cells.files) {
    if (unchanged.contains(file.version.Identity())) continue;
    const FileReader reader(file.version, deletes);
    const CellSource old = TraceRows(gone, reader, update.key, deletes, old_values).cells;
    ParallelFor(file.groups.size(), [&](size_t i) {
      const size_t group = file.groups[i];
      guard.Check(reader, group, old(group), file.cells(group).value().rows);
    });
  }
}

// The rows are found in the newest version, and compared with the one that the values rest on. That
// reads the source once, though a query may have seen rows that came after the call began.
MatchedUpdate MatchInNewest(Transaction& transaction, const Source& source,
                            const SourceColumns& columns, Fields assigned,
                            const std::optional<StartingPoint>& start) {
  std::ranges::copy(columns.existing, assigned.begin());  // With the names that the source has.
  DeleteLoader deletes(transaction.shared_base());
  const auto candidates = [&](const Predicate& bounds) {
    transaction.CatchUp();
    deletes.MoveTo(transaction.shared_base());
    return PlanFiles(transaction.base(), transaction.base().current_snapshot(), bounds);
  };
  Located cells = MatchSource(source, columns.key, assigned, candidates, deletes);
  const TableStatePtr now = transaction.shared_base();
  MatchedUpdate update{columns.version,         now,         now->current_snapshot(),
                       columns.In(*now).fields, columns.key, /*needs_unique_key=*/true,
                       std::move(cells)};
  const bool has_moved = now->version() != columns.version;
  WhileReadingVersion(columns.version, start ? start->snapshot : std::nullopt, *now, [&] {
    if (has_moved && start && update.cells.join.unmatched.count > 0)
      RefuseDeletedRow(update, *start);
    RefuseUnmatched(KeyCodec(update.key), update.cells.join);
    RefuseAmbiguous(KeyCodec(update.key), update.cells.join);
    if (!has_moved || update.cells.files.empty()) return;
    // Columns that are new had no values, so they need no history.
    RequireCellsAsBefore(update,
                         columns.existing.empty()
                             ? FileVersions()
                             : PlanFiles(*start->state, start->snapshot, update.cells.bounds));
  });
  return update;
}

}  // namespace

SetColumnsReport SetColumns(TableHandle& table, const Source& source,
                            const SetColumnsOptions& options) {
  const TableStatePtr held = options.expected_version ? table.state() : table.LastSeen();
  const uint64_t expected = options.expected_version.value_or(held->version());
  Transaction transaction(table, "set_columns");
  if (expected == 0) throw InputError("expected_version is 0, and versions start at 1.");
  const TableStatePtr first = transaction.shared_base();
  const auto start = FindStartingPoint(transaction, held, expected);
  const SourceColumns columns(held->version() >= expected ? *held : *first, *source->schema(),
                              options, expected);
  if (!start && !columns.existing.empty())
    throw CannotRebase(expected, *first, "that version is no longer kept");

  Editor editor(transaction, {options.mode, columns.key});
  const AssignedColumns assigned = columns.In(*first);
  const MatchedUpdate update = UnlessOvertaken(first, [&] {
    editor.Check(*first->With(assigned.updates), assigned.fields);
    return MatchInNewest(transaction, source, columns, assigned.fields, start);
  });
  const EditOutcome outcome = CommitRebasing(
      transaction, editor, update, [&](const TableState& now) { return columns.In(now); });

  SetColumnsReport report{ReportOnUpdate(outcome, options.mode)};
  for (const auto& field : columns.added) {
    if (!transaction.base().schema().FindColumn(field->name()))
      report.columns_added.push_back(field->name());
  }
  return report;
}

}  // namespace intarsia
