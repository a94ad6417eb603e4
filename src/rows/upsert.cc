#include "rows/upsert.h"

#include <arrow/util/iterator.h>
#include <algorithm>
#include "base/spill.h"
#include "base/status.h"
#include "edit/batch.h"
#include "edit/columns.h"
#include "edit/editor.h"
#include "edit/follow.h"
#include "edit/new_rows.h"
#include "edit/row_age.h"
#include "edit/source_reader.h"
#include "iceberg/arrow_types.h"
#include "keys/key_errors.h"
#include "patch/ancestry.h"
#include "patch/patch_set.h"
#include "scan/locate.h"

namespace intarsia {
namespace {

// The source's columns, by their part in an upsert.
struct Roles {
  Fields key;
  Fields assigned;
  Fields own_key;  // Of the table and not matched on: new rows need them, and old ones keep theirs.
  Fields ingest_time;  // Likewise, but whatever the source says of an old row is ignored.
  Fields derived;      // The table's, which are computed whatever the source says.

  Roles(const TableState& state, const arrow::Schema& source, const UpsertOptions& options)
      : key(MatchColumns(state, options.on)), derived(DerivedColumns(state)) {
    RefuseDerived(state, key, "matched on");
    const Fields table_key = state.KeyColumns();
    const Field* stamp = IngestTimeField(state);
    for (const Field& field : ColumnsNamed(state.schema(), source.field_names(), "The source")) {
      if (HasField(key, field.id) || HasField(derived, field.id)) continue;
      const bool is_ingest_time = stamp != nullptr && stamp->id == field.id;
      (HasField(table_key, field.id) ? own_key
       : is_ingest_time              ? ingest_time
                                     : assigned)
          .push_back(field);
    }
    // A null then never reaches an old row, and new rows have a check of their own.
    for (Field& field : assigned) field.required = field.required && options.nulls == Nulls::kClear;
  }
  Fields all() const {
    return Concatenated(Concatenated(key, assigned), Concatenated(own_key, ingest_time));
  }
};

// The source, kept: it is read to match, again to insert, and in part after a lost race.
class HeldSource {
 public:
  HeldSource(const Source& source, const Roles& roles) : schema_(StoredSchema(roles.all())) {
    SourceReader reader(
        source, roles.all(),
        {.expectation = Cat("It must hold the key: ", ListNames(NamesOf(roles.key)), "."),
         .computed = roles.derived});
    const KeyCodec codec(roles.key);
    while (auto columns = reader.Next()) {
      RefuseNullKeys(codec, *columns, reader.rows_read() - columns->at(0)->length());
      batches_.Add(*std::move(columns));
    }
    row_count_ = reader.rows_read();
  }

  int64_t row_count() const { return row_count_; }

  // The rows that `wanted` marks. It must outlive the result.
  Source Replay(const std::vector<bool>& wanted) const {
    auto next = [this, &wanted, batch = size_t{0},
                 first_row = size_t{0}]() mutable -> arrow::Result<BatchPtr> {
      BatchPtr result;
      ARROW_RETURN_NOT_OK(CatchAsStatus([&] {
        if (batch == batches_.size()) return;
        Arrays columns = batches_.Read(batch++);
        RowIndices rows = RowsExcept(columns[0]->length());
        const size_t offset = std::exchange(first_row, first_row + rows.size());
        if (std::erase_if(rows, [&](uint32_t row) { return !wanted[offset + row]; }) > 0)
          columns = TakeRows(columns, rows);
        result = arrow::RecordBatch::Make(schema_, std::ssize(rows), std::move(columns));
      }));
      return result;
    };
    return Unwrap(arrow::RecordBatchReader::MakeFromIterator(
        arrow::MakeFunctionIterator(std::move(next)), schema_));
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  KeptBatches batches_;
  int64_t row_count_ = 0;
};

class Upserter {
 public:
  Upserter(Transaction& transaction, Editor& editor, const Source& source,
           const UpsertOptions& options)
      : transaction_(transaction), editor_(editor), options_(options), schema_(source->schema()) {
    StartInserts();
    const Roles roles(inserts_->target(), *schema_, options);
    // A bad argument should fail before the source is spent.
    editor.SetUnique(roles.key);
    if (!roles.assigned.empty()) editor.Check(inserts_->target(), roles.assigned);
    const BoundFilter checked(options.delete_missing, inserts_->target().schema());
    source_.emplace(source, roles);
  }

  EditSet Build(UpsertReport& report) {
    const TableState& base = transaction_.base();
    const TableState& target = base.awaits_schema() ? inserts_->target() : base;
    const Roles roles(target, *schema_, options_);
    editor_.SetUnique(roles.key);
    Match(roles);
    matched_in_ = transaction_.shared_base();
    report.rows_inserted = std::ranges::count(is_new_, true);
    report.rows_updated = distinct_keys_ - report.rows_inserted;
    report.rows_dropped = source_->row_count() - distinct_keys_;
    return {base.awaits_schema() ? RowEdits() : EditsOfOldRows(roles, cells_.files),
            [this]() -> NewRows& { return Inserts(); }};
  }

 private:
  void StartInserts() {
    inserts_.emplace(transaction_);
    inserts_->ExpectPartialRows(schema_);
  }

  NewRows& Inserts() {
    if (inserted_ == is_new_) return *inserts_;
    inserted_.reset();
    StartInserts();
    if (std::ranges::count(is_new_, true) > 0) {
      FreeMemory(cells_.join);
      inserts_->Write(source_->Replay(is_new_));
    }
    inserted_ = is_new_;
    return *inserts_;
  }

  // Finds the source's rows in the base. After a lost race, it looks only for those that were new
  // or whose files have changed.
  void Match(const Roles& roles) {
    const TableStatePtr base = transaction_.shared_base();
    const bool starts_over = !matched_in_ || matched_in_->schema().id() != base->schema().id() ||
                             matched_in_->KeyColumns() != base->KeyColumns() ||
                             DerivedColumns(*matched_in_) != roles.derived;
    const KeyCodec codec(roles.key);
    const JoinOptions options{.last_wins = options_.last_wins, .list_unmatched = true};
    std::vector<bool> sought = starts_over ? std::vector(source_->row_count(), true) : is_new_;
    const auto check = [&](Located& found) { Accept(codec, sought, found.join); };
    if (starts_over) {
      cells_ = {};
      matched_in_ = nullptr;
      DeleteLoader deletes(base);
      const auto candidates = [&](const Predicate& bounds) {
        return PlanFiles(*base, base->current_snapshot(), bounds);
      };
      Located found = LocateRows(codec, NumberedRows(roles, sought), candidates, deletes, options);
      check(found);
      distinct_keys_ = found.join.matched.count + found.join.unmatched.count;
      cells_ = std::move(found);
      return;
    }
    const auto rows = [&](const std::vector<FileCells>& moved) {
      for (const FileCells& file : moved) {
        for (const size_t group : file.groups) {
          const ArrayPtr numbers = file.cells(group).value().values.back();
          for (const int64_t number : ValuesOf<int64_t>(*numbers)) sought[number] = true;
        }
      }
      return NumberedRows(roles, sought);
    };
    // Another engine's second row with a key would pass for one that the source lacks.
    const bool stays_unique = KeepsUnique(*base, roles.key) &&
                              HasOnlyOurCommits(matched_in_->metadata(), base->metadata());
    std::vector<bool> all;
    const auto all_keys = [&] {
      return NumberedRows(roles, all = std::vector(source_->row_count(), true));
    };
    FollowRows(cells_, base, {roles.key, !stays_unique, rows, check, options, all_keys});
  }

  // The rows that are sought, and in a last column their numbers in the source.
  JoinSource NumberedRows(const Roles& roles, const std::vector<bool>& sought) const {
    const auto reader = std::make_shared<SourceReader>(
        source_->Replay(sought), roles.all(), SourceReader::Rules{.computed = roles.derived});
    return [reader, &sought, next = int64_t{0}]() mutable {
      auto columns = reader->Next();
      if (!columns) return columns;
      std::vector<int64_t> numbers(columns->at(0)->length());
      for (int64_t& number : numbers) {
        while (!sought[next]) ++next;
        number = next++;
      }
      columns->push_back(ArrayOf(std::move(numbers)));
      return columns;
    };
  }

  void Accept(const KeyCodec& codec, const std::vector<bool>& sought, JoinResult& join) {
    // The join has numbered only the rows that it was given.
    std::vector<bool> is_new(sought.size());
    auto example = join.ambiguous.examples.begin();
    for (int64_t row = 0, given = 0; row < std::ssize(sought); ++row) {
      if (!sought[row]) continue;
      if (example != join.ambiguous.examples.end() && example->source_row == given)
        (example++)->source_row = row;
      is_new[row] = join.is_unmatched[given++];
    }
    if (!options_.last_wins) {
      RefuseRepeated(codec, join,
                     Cat("Keep one row for each key, or pass ", Choice("duplicates", "last"), "."));
    }
    RefuseAmbiguous(codec, join);
    if (join.matched.count > 0 && options_.nulls == Nulls::kClear)
      RefuseAbsentValues(*schema_,
                         Cat(" To leave what is stored, pass ", Choice("nulls", "keep"), "."));
    is_new_ = std::move(is_new);
  }

  RowEdits EditsOfOldRows(const Roles& roles, std::vector<FileCells> files) const {
    const TableState& base = transaction_.base();
    const BoundFilter missing(options_.delete_missing.value_or("FALSE"), base.schema(),
                              base.zone());
    if (options_.delete_missing) {
      for (FileVersion& version : VersionsNotIn(
               PlanFiles(base, base.current_snapshot(), missing.predicate()), VersionsOf(files))) {
        files.push_back({std::move(version)});
      }
    }
    RowEdits edits{base.schema().Select(IdsOf(roles.assigned)), VersionsOf(files)};
    edits.in_file = [roles, missing, nulls = options_.nulls, files = std::move(files)](
                        const Task& task, const FileReader& reader) {
      const CellSource& cells = files[task.number].cells;
      const auto missing_rows = [&](size_t group) {
        const bool may_drop = missing.predicate().MayMatch(reader.Ranges(group));
        const auto matched =
            cells && (may_drop || !roles.own_key.empty()) ? cells(group) : std::nullopt;
        if (matched) RequireSameOwnKey(roles, reader, group, *matched);
        if (!may_drop) return RowIndices();
        return Without(reader.Matching(group, missing), matched ? matched->rows : RowIndices());
      };
      FileEdit edit{roles.assigned.empty() ? CellSource() : cells,
                    RowsByGroup(reader, missing_rows)};
      if (nulls == Nulls::kClear) return edit;
      edit.cells = KeepingStoredValues(
          edit.cells, reader, task.table->schema().Select(IdsOf(roles.assigned)),
          [](const CellEdits& given, size_t column) { return NullRows(*given.values[column]); });
      return edit;
    };
    return edits;
  }

  static void RequireSameOwnKey(const Roles& roles, const FileReader& reader, size_t group,
                                const CellEdits& cells) {
    for (size_t i = 0; i < roles.own_key.size(); ++i) {
      const ArrayPtr stored = TakeRows(reader.Column(group, roles.own_key[i]), cells.rows);
      if (DifferingRows(*stored, *cells.values[roles.assigned.size() + i]).empty()) continue;
      throw SchemaMismatchError(Cat(
          "The source gives an existing row another value in the column '", roles.own_key[i].name,
          "', which is part of the key. Nothing was changed. To change a key, delete the row "
          "first."));
    }
  }

  Transaction& transaction_;
  Editor& editor_;
  const UpsertOptions& options_;
  std::shared_ptr<arrow::Schema> schema_;
  std::optional<HeldSource> source_;
  std::optional<NewRows> inserts_;
  TableStatePtr matched_in_;
  Located cells_;
  int64_t distinct_keys_ = 0;
  std::vector<bool> is_new_;                   // For each source row.
  std::optional<std::vector<bool>> inserted_;  // Those that `inserts_` holds, once it is written.
};

}  // namespace

UpsertReport Upsert(TableHandle& table, const Source& source, const UpsertOptions& options) {
  const Batch batch(options.batch_id, source);
  Transaction transaction(table, "upsert");
  std::optional<Upserter> upserter;
  UpsertReport report;
  // The id is recorded even if no row changed: a replay could delete rows that came since.
  Editor editor(
      transaction,
      {.mode = options.mode, .batch = batch, .records_idle_batch = options.batch_id.has_value()});
  const EditOutcome outcome = editor.Commit([&] {
    if (!upserter) upserter.emplace(transaction, editor, batch.source(), options);
    return upserter->Build(report);
  });
  if (outcome.is_duplicate) report = {.duplicate = true};
  report.starting_version = outcome.starting_version;
  report.committed_version = outcome.committed_version;
  report.rows_deleted = outcome.edited.rows_removed;
  report.note = NoteOnWrite(outcome, DerivedAmong(transaction.base(), *source->schema()));
  return report;
}

}  // namespace intarsia
