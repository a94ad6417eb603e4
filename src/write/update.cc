#include "write/update.h"

#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "commit/transaction.h"
#include "keys/key_join.h"
#include "write/rewriter.h"
#include "write/source_reader.h"

namespace intarsia {
namespace {

// The key join knows a row group as one number.
int64_t UnitOf(size_t file, size_t group) { return static_cast<int64_t>((file << 32) | group); }
size_t FileOf(int64_t unit) { return static_cast<size_t>(unit >> 32); }

// The time-series key, else the identifier fields that are columns.
Fields OwnKey(const TableState& state) {
  if (state.key()) return state.key()->fields;
  Fields key;
  for (const int id : state.schema().identifier_ids()) {
    if (const FieldRoute* route = state.schema().FindRoute(id))
      key.push_back(state.schema().fields()[route->column]);
  }
  return key;
}

Fields MatchColumns(const TableState& state, const UpdateOptions& options) {
  Fields key = options.on ? ColumnsNamed(state.schema(), *options.on, "on") : OwnKey(state);
  if (key.empty()) {
    throw SchemaMismatchError("The table has no key. Name the columns to match on with on=[...].");
  }
  for (Field& field : key) {
    if (field.type.is_nested() || field.type.id == TypeId::kUnknown) {
      throw SchemaMismatchError(Cat("Rows cannot be matched on the column '", field.name,
                                    "', of the type ", ToString(field.type),
                                    ". Name primitive columns with on=[...]."));
    }
    field.required = false;  // A null key has an error of its own.
  }
  return key;
}

void RefuseAssignedKeys(const Fields& assigned, const Fields& key) {
  for (const Field& field : key) {
    if (std::ranges::count(assigned, field.id, &Field::id) == 0) continue;
    throw SchemaMismatchError(Cat("The column '", field.name,
                                  "' is part of the key, so it cannot be assigned. ",
                                  "To change a key, delete the row and append it again."));
  }
}

void RefuseNullKeys(const KeyCodec& codec, const Arrays& columns, int64_t first_row) {
  const auto valid = RowsWithoutNulls(columns, codec.fields().size());
  if (!valid) return;
  uint32_t row = 0;
  while (row < valid->size() && (*valid)[row] == row) ++row;
  Values key;
  for (size_t i = 0; i < codec.fields().size(); ++i) key.push_back(ValueAt(*columns[i], row));
  throw KeyMatchError(
      Cat("Source row ", first_row + row, " has a null in its key: ", codec.Describe(key),
          ". Nothing was changed. Remove such rows from the source."),
      "null_identity", codec.ToBatch(key));
}

void RefuseFinding(const KeyCodec& codec, const Finding& finding, const char* reason,
                   std::string_view problem, std::string_view advice) {
  if (finding.count == 0) return;
  const Finding::Example& example = finding.examples.at(0);
  throw KeyMatchError(
      Cat(problem, " the key ", codec.Describe(example.key), " (source row ", example.source_row,
          finding.count > 1 ? Cat(", and ", finding.count - 1, " more like it") : "",
          "). Nothing was changed. ", advice),
      reason, codec.ToBatch(example.key));
}

struct Assignments {
  int64_t rows = 0;
  FileVersions candidates;
  std::unique_ptr<Matches> matches;
};

Assignments MatchRows(const Source& source, const Fields& key, const Fields& assigned,
                      DeleteLoader& deletes) {
  Fields fields = key;
  fields.insert(fields.end(), assigned.begin(), assigned.end());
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
  FileVersions candidates;
  const auto table_keys = [&](const Predicate& bounds, const TargetVisitor& visit) {
    candidates = PlanFiles(deletes.state(), deletes.state().current_snapshot(), bounds);
    Progress progress("Matching keys", "rows");
    ForEachGroup(
        candidates, deletes, bounds, [&](const FileReader& file, size_t index, size_t group) {
          TargetKeys keys{UnitOf(index, group), file.Columns(group, key), file.LiveRows(group)};
          if (keys.rows) keys.columns = TakeRows(keys.columns, *keys.rows);
          visit(std::move(keys));
          progress.Advance(file.group(group).rows);
        });
  };
  JoinResult join = JoinKeys(codec, next_rows, table_keys);
  RefuseFinding(codec, join.repeated, "duplicate_source_key", "The source repeats",
                "Keep one row for each key.");
  RefuseFinding(
      codec, join.unmatched, "unmatched_source_key", "No row has",
      "Keys match by their exact value, not by bucket. Append the rows that are missing.");
  RefuseFinding(codec, join.ambiguous, "ambiguous_target_key", "Several rows of the table have",
                "Match on more columns with on=[...], or delete the duplicates.");
  return {join.source_rows, std::move(candidates), std::move(join.matches)};
}

Changes RewriteFiles(Transaction& transaction, const Assignments& assignments,
                     const Fields& assigned, DeleteLoader& deletes, UpdateReport& report) {
  std::vector<size_t> files;
  for (const int64_t unit : assignments.matches->Units()) {
    if (files.empty() || files.back() != FileOf(unit)) files.push_back(FileOf(unit));
  }
  for (const size_t file : files)
    report.source_file_bytes += assignments.candidates[file].data->size_bytes;
  const WriteSettings settings(transaction.base());
  Progress progress("Rewriting", "bytes", report.source_file_bytes);
  std::vector<Rewritten> results(files.size());
  ParallelFor(files.size(), [&](size_t i) {
    const FileVersion& version = assignments.candidates[files[i]];
    const FileEdits edits{
        assigned, [&](size_t group) { return assignments.matches->Take(UnitOf(files[i], group)); }};
    results[i] = RewriteFile(transaction.base(), FileReader(version, deletes), edits, settings,
                             transaction.files());
    progress.Advance(version.data->size_bytes);
  });
  Changes changes{.operation = "overwrite"};
  Rewritten total;
  for (size_t i = 0; i < files.size(); ++i)
    RecordRewrite(assignments.candidates[files[i]], results[i], changes, total);
  for (const DataFilePtr& file : changes.added) report.replacement_file_bytes += file->size_bytes;
  report.segments_rewritten = std::ssize(files);
  report.bytes_copied = total.bytes_copied;
  report.bytes_encoded = total.bytes_encoded;
  return changes;
}

}  // namespace

Fields ColumnsNamed(const Schema& schema, const std::vector<std::string>& names,
                    std::string_view argument) {
  if (names.empty())
    throw SchemaMismatchError(Cat(argument, " is empty. Name at least one column."));
  Fields fields;
  std::set<int> seen;
  for (const std::string& name : names) {
    fields.push_back(schema.Column(name));
    if (!seen.insert(fields.back().id).second) {
      throw SchemaMismatchError(
          Cat(argument, " names the column '", name, "' twice. Name it once."));
    }
  }
  return fields;
}

UpdateReport UpdateRows(TableHandle& table, const Source& source, const UpdateOptions& options) {
  if (options.expected_version == 0)
    throw InputError("expected_version must be given; versions start at 1.");
  Transaction transaction(table, {options.expected_version});
  const TableState& base = transaction.base();
  const Fields assigned = ColumnsNamed(base.schema(), options.columns, "columns");
  const Fields key = MatchColumns(base, options);
  RefuseAssignedKeys(assigned, key);
  RefuseAssignedKeys(assigned, OwnKey(base));

  DeleteLoader deletes(transaction.shared_base());
  const Assignments assignments = MatchRows(source, key, assigned, deletes);
  UpdateReport report{base.version(), base.version(), assignments.rows,
                      /*no_op=*/assignments.rows == 0};
  if (report.no_op) {
    transaction.ConfirmUnchanged();
  } else {
    report.committed_version =
        transaction.Commit(RewriteFiles(transaction, assignments, assigned, deletes, report));
  }
  return report;
}

}  // namespace intarsia
