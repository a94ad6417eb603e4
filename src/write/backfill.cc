#include "write/backfill.h"

#include <algorithm>
#include <set>
#include "base/parallel.h"
#include "base/settings.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "write/alter.h"
#include "write/cell_update.h"
#include "write/columns.h"
#include "write/rebase.h"
#include "write/schema_editor.h"
#include "write/source_reader.h"

namespace intarsia {
namespace {

// All that the cells of a row group depend on, but for the group. New columns have no id yet.
std::string Describe(const TableState& state, const BackfillTask& task,
                     const Fields& filter_columns) {
  std::string key =
      Cat(state.metadata().uuid, "\n",
          task.version.NarrowedTo(Concatenated(task.reads, filter_columns)).Identity());
  for (const Field& field : task.reads) key += Cat("\nreads ", field.id, " ", ToString(field.type));
  for (const Field& field : task.columns)
    key += Cat("\nsets ", field.name, " ", ToString(field.type));
  return key;
}

Arrays ComputeBatch(const BackfillTask& task, const Compute& compute, Arrays input, int64_t rows) {
  const auto schema = UserSchema(task.reads);
  for (int i = 0; i < schema->num_fields(); ++i)
    input[i] = Reshape(input[i], schema->field(i)->type(), task.reads[i].name);
  const BatchPtr output = compute(arrow::RecordBatch::Make(schema, rows, std::move(input)));
  if (!output || output->num_rows() != rows) {
    throw SchemaMismatchError(
        Cat("The function returned ", output ? output->num_rows() : 0, " rows for a batch of ",
            rows, ". It must return one row for each, in the same order. Nothing was changed."));
  }
  SourceReader reader(Unwrap(arrow::RecordBatchReader::Make({output})), task.columns,
                      {.expectation = Cat("The function must return exactly ",
                                          ListNames(NamesOf(task.columns)), "."),
                       .is_a_step = false});
  std::vector<Arrays> parts;
  while (auto columns = reader.Next()) parts.push_back(*std::move(columns));
  return ConcatenateColumns(std::move(parts));
}

Arrays ComputeGroup(const BackfillTask& task, const Compute& compute, const Arrays& input,
                    int64_t rows) {
  const int64_t row_bytes = 1 + (SizeInBytes(input) / rows);
  const int64_t batch_rows =
      std::clamp<int64_t>(std::min<int64_t>(MemoryLimit() / 16, 16 << 20) / row_bytes, 1, 1 << 16);
  std::vector<Arrays> parts;
  for (int64_t begin = 0; begin < rows; begin += batch_rows) {
    CheckInterrupt();
    const int64_t count = std::min(batch_rows, rows - begin);
    parts.push_back(ComputeBatch(task, compute, SliceRows(input, begin, count), count));
  }
  return ConcatenateColumns(std::move(parts));
}

// Adds the fields that the table lacks. A rerun finds them there.
MetadataUpdates AddMissingFields(const TableState& state,
                                 const std::shared_ptr<arrow::Schema>& schema) {
  if (!schema) return {};
  RefuseArrowMetadata(*schema);
  arrow::FieldVector missing;
  for (const auto& field : schema->fields()) {
    const Field* existing = state.schema().FindColumn(field->name());
    if (existing == nullptr) {
      missing.push_back(field);
      continue;
    }
    const Type wanted = FieldsFromArrow({field}, state.metadata().format_version)[0].type;
    if (ToString(wanted) == ToString(existing->type)) continue;
    throw SchemaMismatchError(Cat("The column '", field->name(), "' exists with the type ",
                                  ToString(existing->type), ", not ", ToString(wanted),
                                  ". Give its name alone to keep that type. Nothing was changed."));
  }
  if (missing.empty()) return {};
  SchemaEditor editor(state);
  editor.Add({}, missing);
  return editor.ToUpdates();
}

// Leaves out files that were appended after `start`. One that was made from older files as well
// cannot be told from those, and is filled whole.
void DropAppendedFiles(const TableState& now, const TableState& start, FileVersions& versions) {
  std::map<int64_t, bool> is_append;
  std::erase_if(versions, [&](const FileVersion& version) {
    if (version.data->file_sequence_number <= start.metadata().last_sequence_number) return false;
    const auto [known, is_new] = is_append.try_emplace(version.data->snapshot_id.value_or(0));
    if (is_new) {
      auto snapshot = now.metadata().FindSnapshot(known->first);
      known->second = snapshot && snapshot->summary["operation"] == "append";
    }
    return known->second;
  });
}

}  // namespace

CellSource RunBackfillTask(const BackfillTask& task, const Compute& compute, DeleteLoader& deletes,
                           ComputedCells& store, Progress& progress) {
  const BoundFilter filter(task.filter, deletes.state().schema());
  const FileReader reader(task.version, deletes);
  const std::string inputs = Describe(deletes.state(), task, filter.columns());
  std::map<size_t, std::string> keys;
  for (size_t group = 0; group < reader.group_count(); ++group) {
    CheckInterrupt();
    if (RowIndices rows = reader.Matching(group, filter); !rows.empty()) {
      const uint64_t chosen =
          HashBytes({reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(uint32_t)});
      const std::string& key = keys[group] = Cat(HashBytes(inputs), "/", group, "/", chosen);
      if (!store.Has(key)) {
        Arrays input = reader.Columns(group, task.reads);
        if (std::ssize(rows) < reader.group(group).rows) input = TakeRows(input, rows);
        Arrays values = ComputeGroup(task, compute, input, std::ssize(rows));
        store.Put(key, {std::move(rows), std::move(values)});
      }
    }
    progress.Advance(reader.group(group).rows);
  }
  if (keys.empty()) return nullptr;
  return [&store, keys = std::move(keys)](size_t group) {
    return keys.contains(group) ? std::optional(store.Get(keys.at(group))) : std::nullopt;
  };
}

UpdateReport Backfill(TableHandle& table, const Compute& compute, const BackfillOptions& options) {
  if (!compute) throw InputError("The function to compute with is empty.");
  if (options.fields && !options.columns.empty())
    throw InputError("Give columns or fields, not both.");
  Transaction transaction(table);
  const TableStatePtr start = transaction.shared_base();
  const Fields reads =
      options.reads.empty() ? Fields() : ColumnsNamed(start->schema(), options.reads, "reads");
  const Fields named =
      options.fields ? Fields() : ColumnsNamed(start->schema(), options.columns, "columns");
  ComputedCells store(start, options.resume);
  CellUpdate update(transaction, options.mode);

  std::optional<Addressed> first;
  Fields filter_columns;
  const UpdateReport report = update.Commit([&] {
    const TableState& base = transaction.base();
    SameColumnsIn(base, reads, start->version());
    const MetadataUpdates updates = AddMissingFields(base, options.fields);
    const TableStatePtr target = base.With(updates);
    const Fields assigned =
        options.fields ? ColumnsNamed(target->schema(), options.fields->field_names(), "columns")
                       : SameColumnsIn(base, named, start->version());
    update.Check(*target, assigned);

    const BoundFilter filter(options.filter, target->schema());
    Fields compared = filter.columns();
    std::erase_if(compared,
                  [&](const Field& field) { return base.schema().FindRoute(field.id) == nullptr; });
    if (!first) filter_columns = compared;
    if (NamesOf(SameColumnsIn(base, filter_columns, start->version())) != NamesOf(filter_columns)) {
      throw ConflictError("A column of the filter was renamed meanwhile. Nothing was changed.",
                          start->version(), base.version());
    }
    // Computing a file again must not undo what a rival has since put in its assigned cells.
    if (first && !first->key.empty()) Rebase(*first, transaction.shared_base());

    FileVersions versions = PlanFiles(base, base.current_snapshot(), filter.predicate());
    DropAppendedFiles(base, *start, versions);
    int64_t rows = 0;
    for (const FileVersion& version : versions) rows += version.data->record_count;
    Progress progress("Computing", "rows", rows);
    DeleteLoader deletes(target);
    std::vector<FileCells> files;
    for (const FileVersion& version : versions) {
      // The function knows columns by the names that they had at the start.
      const BackfillTask task{version, reads, options.fields ? assigned : named, options.filter};
      if (CellSource cells = RunBackfillTask(task, compute, deletes, store, progress))
        files.push_back({version, std::move(cells)});
    }
    if (!first) {
      const bool can_compare = base.key() && updates.empty();
      first = {.state = start,
               .version = start->version(),
               .snapshot = start->current_snapshot(),
               .assigned = assigned,
               .key = can_compare ? base.key()->fields : Fields(),
               .may_lose_rows = true,
               .files = files};
    }
    CellPlan plan = PlanOf(assigned, std::move(files));
    plan.updates = updates;
    return plan;
  });
  store.Clear();
  return report;
}

}  // namespace intarsia
