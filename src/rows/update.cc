#include "rows/update.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <algorithm>
#include "base/status.h"
#include "commit/overtaking.h"
#include "edit/columns.h"
#include "edit/source_reader.h"
#include "iceberg/convert.h"
#include "keys/key_errors.h"
#include "patch/patch_set.h"
#include "rows/rebase.h"
#include "rows/starting_point.h"
#include "scan/time_travel.h"
#include "write/patcher.h"

namespace intarsia {
namespace {

CellSource ConstantCells(const FileReader& reader, const BoundFilter& filter,
                         const Arrays& constants) {
  auto rows = RowsByGroup(reader, [&](size_t group) { return reader.Matching(group, filter); });
  if (std::ranges::all_of(rows, &RowIndices::empty)) return nullptr;
  return [rows = std::move(rows), &constants](size_t group) -> std::optional<CellEdits> {
    if (rows[group].empty()) return std::nullopt;
    return CellEdits{rows[group], TakeRows(constants, RowIndices(rows[group].size(), 0))};
  };
}

// `held` is the version that the caller has seen.
UpdateReport MatchAndCommit(Transaction& transaction, const TableStatePtr& held,
                            const Source& source, const UpdateOptions& options) {
  const uint64_t expected = options.expected_version;
  const TableState& base = transaction.base();
  const auto start = FindStartingPoint(transaction, held, expected);
  if (!start) throw CannotRebase(expected, base, "that version is no longer kept");
  MatchedUpdate update{expected, start->state, start->snapshot};
  // Names mean what they did to the caller, who may not have seen the newest schema.
  const TableState& named = held->version() >= expected ? *held : base;
  update.assigned = ColumnsNamed(named.schema(), options.columns, "columns");
  const Fields key = MatchColumns(named, options.on);
  SameColumnsIn(base, Concatenated(key, update.assigned), expected);
  CheckAssignable(base, update.assigned, key);
  update.needs_unique_key = options.match == Match::kOne;
  Editor editor(transaction, {options.mode, update.needs_unique_key ? key : Fields()});
  editor.Check(base, update.assigned);
  update.key = update.needs_unique_key ? key : RowKeyOf(base);
  DeleteLoader deletes(update.state);
  const auto candidates = [&](const Predicate& bounds) {
    return PlanFiles(*update.state, update.snapshot, bounds);
  };
  update.cells = WhileReadingVersion(expected, update.snapshot, base, [&] {
    return MatchSource(source, key, update.assigned, candidates, deletes);
  });
  RefuseUnmatched(KeyCodec(key), update.cells.join);
  if (options.match == Match::kOne) RefuseAmbiguous(KeyCodec(key), update.cells.join);
  if (update.cells.files.empty() && options.on_conflict == OnConflict::kFail)
    transaction.ConfirmUnchanged();
  const EditOutcome outcome =
      CommitRebasing(transaction, editor, update, [&](const TableState& now) {
        SameColumnsIn(now, key, expected);
        return AssignedColumns{SameColumnsIn(now, update.assigned, expected)};
      });
  return ReportOnUpdate(outcome, options.mode);
}

}  // namespace

Located MatchSource(const Source& source, const Fields& key, const Fields& assigned,
                    const Candidates& candidates, DeleteLoader& deletes) {
  RefuseAbsentValues(*source->schema());
  const Fields fields = Concatenated(key, assigned);
  SourceReader reader(source, fields,
                      {.expectation = Cat("It must hold exactly the key and the assigned columns: ",
                                          ListNames(NamesOf(fields)), ".")});
  const KeyCodec codec(key);
  const auto next_rows = [&] {
    const int64_t first_row = reader.rows_read();
    auto columns = reader.Next();
    if (columns) RefuseNullKeys(codec, *columns, first_row);
    return columns;
  };
  Located located = LocateRows(codec, next_rows, candidates, deletes);
  RefuseRepeated(codec, located.join, "Keep one row for each key.");
  return located;
}

UpdateReport UpdateRows(TableHandle& table, const Source& source, const UpdateOptions& options) {
  const uint64_t expected = options.expected_version;
  if (expected == 0) throw InputError("expected_version must be given; versions start at 1.");
  const bool rebases = options.on_conflict == OnConflict::kRebase;
  const TableStatePtr held = table.state();
  try {
    Transaction transaction(table,
                            {.expected_version = rebases ? std::nullopt : std::optional(expected),
                             .call = "update_rows"});
    return UnlessOvertaken(transaction.shared_base(),
                           [&] { return MatchAndCommit(transaction, held, source, options); });
  } catch (const ConflictError& conflict) {
    if (rebases || conflict.found() <= conflict.expected()) throw;
    throw ConflictError(Cat(conflict.message(), " Beside a steady writer, pass ",
                            Choice("on_conflict", "rebase"), ", or use ", Call("set_columns"), "."),
                        conflict.expected(), conflict.found());
  }
}

UpdateReport UpdateWhere(TableHandle& table, const Filter& filter, const Constants& values,
                         UpdateMode mode) {
  std::vector<std::string> names;
  for (const auto& [name, value] : values) {
    if (!value)
      throw InputError(Cat("The value for '", name, "' is a null pointer; give a null scalar."));
    names.push_back(name);
  }
  Transaction transaction(table, "update_where");
  Arrays constants;
  const EditOutcome outcome = Editor(transaction, {mode}).Commit([&] {
    const TableState& base = transaction.base();
    RowEdits edits{ColumnsNamed(base.schema(), names, "values")};
    constants.clear();
    for (const Field& field : edits.assigned) {
      constants.push_back(ConvertInput(
          Unwrap<InputError>(arrow::MakeArrayFromScalar(*values.at(field.name), 1)), field, 0));
    }
    const BoundFilter bound(filter, base.schema(), base.zone());
    edits.files = PlanFiles(base, base.current_snapshot(), bound.predicate());
    edits.in_file = [bound, &constants](const Task&, const FileReader& reader) {
      return FileEdit{ConstantCells(reader, bound, constants)};
    };
    return EditSet{std::move(edits)};
  });
  return ReportOnUpdate(outcome, mode);
}

UpdateReport ReportOnUpdate(const EditOutcome& outcome, UpdateMode mode) {
  const FileChanges& files = outcome.edited;
  return {.starting_version = outcome.starting_version,
          .committed_version = outcome.committed_version,
          .rows_updated = files.rows_set,
          .no_op = outcome.committed_version == outcome.starting_version,
          .mode = mode == UpdateMode::kPatch ? "patch" : "rewrite",
          .segments_rewritten = std::ssize(files.removed),
          .source_file_bytes = TotalBytes(files.removed),
          .replacement_file_bytes = TotalBytes(files.added),
          .bytes_copied = files.bytes_copied,
          .bytes_encoded = files.bytes_encoded,
          .patch_files = std::ssize(files.added_patches),
          .patch_file_bytes = TotalBytes(files.added_patches),
          .note = NoteOnWrite(outcome)};
}

}  // namespace intarsia
