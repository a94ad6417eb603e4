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
#include "scan/time_travel.h"
#include "write/patcher.h"

namespace intarsia {
namespace {

std::optional<Snapshot> SnapshotToRebaseFrom(const TableState& base, uint64_t version) {
  const auto refuse = [&](std::string_view cause) {
    return ConflictError(
        Cat("The update cannot be rebased from version ", version, ", which ", cause,
            "; the table is at version ", base.version(), ". Nothing was changed."),
        version, base.version());
  };
  if (version > base.version()) throw refuse("does not exist");
  try {
    return ViewOfVersion(base, version).snapshot;
  } catch (const InputError&) {
    throw refuse("is no longer kept");
  }
}

Located MatchRows(const Source& source, const Fields& key, const MatchedUpdate& where,
                  Match match) {
  const Fields fields = Concatenated(key, where.assigned);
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
  const auto candidates = [&](const Predicate& bounds) {
    return PlanFiles(*where.state, where.snapshot, bounds);
  };
  DeleteLoader deletes(where.state);
  Located located = LocateRows(codec, next_rows, candidates, deletes);
  RefuseRepeated(codec, located.join, "Keep one row for each key.");
  RefuseUnmatched(codec, located.join);
  if (match == Match::kOne) RefuseAmbiguous(codec, located.join);
  return located;
}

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
UpdateReport MatchAndCommit(Transaction& transaction, const TableState& held, const Source& source,
                            const UpdateOptions& options) {
  const uint64_t expected = options.expected_version;
  const TableState& base = transaction.base();
  MatchedUpdate update{expected, transaction.shared_base(), SnapshotToRebaseFrom(base, expected)};

  // Names mean what they did to the caller, who may not have seen the newest schema.
  const TableState& named = held.version() >= expected ? held : base;
  update.assigned = ColumnsNamed(named.schema(), options.columns, "columns");
  const Fields key = MatchColumns(named, options.on);
  SameColumnsIn(base, Concatenated(key, update.assigned), expected);
  CheckAssignable(base, update.assigned, key);
  update.needs_unique_key = options.match == Match::kOne;
  Editor editor(transaction, {options.mode, update.needs_unique_key ? key : Fields()});
  editor.Check(base, update.assigned);
  update.key = update.needs_unique_key ? key : base.KeyColumns();
  if (std::ranges::any_of(update.key, [](const Field& field) { return field.type.is_nested(); }))
    update.key.clear();

  RefuseAbsentValues(*source->schema());
  update.cells = MatchRows(source, key, update, options.match);
  if (update.cells.files.empty() && options.on_conflict == OnConflict::kFail)
    transaction.ConfirmUnchanged();
  const MatchedUpdate first = update;
  const EditOutcome outcome = editor.Commit([&] {
    // The files of the last attempt may have expired, where those of the first are kept.
    const auto is_kept = [&](const std::optional<Snapshot>& snapshot) {
      return snapshot && transaction.base().metadata().FindSnapshot(snapshot->id);
    };
    if (!is_kept(update.snapshot) && is_kept(first.snapshot)) update = first;
    SameColumnsIn(transaction.base(), key, expected);
    Fields assigned = SameColumnsIn(transaction.base(), update.assigned, expected);
    Rebase(update, transaction.shared_base());
    return EditSet{SettingCells(std::move(assigned), update.cells.files)};
  });
  return ReportOnUpdate(outcome, options.mode);
}

}  // namespace

UpdateReport UpdateRows(TableHandle& table, const Source& source, const UpdateOptions& options) {
  const uint64_t expected = options.expected_version;
  if (expected == 0) throw InputError("expected_version must be given; versions start at 1.");
  const bool rebases = options.on_conflict == OnConflict::kRebase;
  const TableStatePtr held = table.state();
  Transaction transaction(table, {rebases ? std::nullopt : std::optional(expected)});
  try {
    return MatchAndCommit(transaction, *held, source, options);
  } catch (const CorruptTableError& error) {
    ThrowIfOvertaken(transaction.base(), error);
    throw;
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
  Transaction transaction(table);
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
          .note = files.added_patches.empty() ? std::nullopt
                                              : std::optional<std::string>(kPendingPatchesNote)};
}

}  // namespace intarsia
