#include "write/backfill.h"

#include <algorithm>
#include <set>
#include "base/parallel.h"
#include "base/progress.h"
#include "base/settings.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "write/alter.h"
#include "write/cell_update.h"
#include "write/columns.h"
#include "write/computed_cells.h"
#include "write/dispatcher.h"
#include "write/rebase.h"
#include "write/schema_editor.h"
#include "write/source_reader.h"

namespace intarsia {
namespace {

struct BackfillTask {
  FileVersion version;
  Fields reads;
  Fields columns;
  std::optional<Filter> filter;
};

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

// Computes the cells that `store` lacks, on this thread. Returns an empty function if no row
// matches.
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

std::vector<FileCells> ComputeFiles(const TableStatePtr& target, const FileVersions& versions,
                                    BackfillTask task, const Compute& compute,
                                    ComputedCells& store) {
  int64_t rows = 0;
  for (const FileVersion& version : versions) rows += version.data->record_count;
  Progress progress("Computing", "rows", rows);
  DeleteLoader deletes(target);
  std::vector<FileCells> files;
  for (const FileVersion& version : versions) {
    task.version = version;
    if (CellSource cells = RunBackfillTask(task, compute, deletes, store, progress))
      files.push_back({version, std::move(cells)});
  }
  return files;
}

// The rows that workers assign, with nulls for their values. Only a rebase asks for them, and only
// of the files that a rival has changed.
std::vector<FileCells> AddressedRows(const TableStatePtr& target, const FileVersions& versions,
                                     const BackfillTask& task) {
  const auto deletes = std::make_shared<DeleteLoader>(target);
  const auto filter = std::make_shared<const BoundFilter>(task.filter, target->schema());
  const auto columns = std::make_shared<const Fields>(task.columns);
  std::vector<FileCells> files;
  for (const FileVersion& version : versions) {
    files.push_back({version, [=](size_t group) -> std::optional<CellEdits> {
                       CellEdits cells{FileReader(version, *deletes).Matching(group, *filter)};
                       if (cells.rows.empty()) return std::nullopt;
                       for (const Field& field : *columns)
                         cells.values.push_back(
                             NullArray(StoredType(field.type), std::ssize(cells.rows)));
                       return cells;
                     }});
  }
  return files;
}

Job JobOf(const BackfillTask& task, const Fields& equality,
          const std::optional<std::string>& resume) {
  Job job{.kind = Job::Kind::kBackfill, .resume = resume, .filter = task.filter};
  for (const Field& field : task.reads) job.reads.push_back({field.id, field.name});
  for (const Field& field : task.columns) job.columns.push_back({field.id, field.name});
  for (const Field& field : equality) job.equality_ids.push_back(field.id);
  return job;
}

}  // namespace

FileChanges BackfillFile(const TableStatePtr& target, const Job& job, const FileVersion& version,
                         const Compute& compute, StagedFiles& staged) {
  if (!compute) throw InputError("The function to compute with is empty.");
  const auto field_of = [&](int id) { return *target->schema().FindRoute(id)->field; };
  BackfillTask task{.version = version, .filter = job.filter};
  Fields assigned;
  Fields equality;
  for (const auto& [id, name] : job.reads) task.reads.emplace_back(field_of(id)).name = name;
  for (const auto& [id, name] : job.columns)
    task.columns.emplace_back(assigned.emplace_back(field_of(id))).name = name;
  for (const int id : job.equality_ids) equality.push_back(field_of(id));

  DeleteLoader deletes(target);
  ComputedCells store(target, job.resume);
  Progress progress("Computing", "rows", version.data->record_count);
  const CellSource cells = RunBackfillTask(task, compute, deletes, store, progress);
  return WriteCells(*target, FileReader(version, deletes), equality, assigned, cells,
                    WriteSettings(*target), staged);
}

UpdateReport Backfill(TableHandle& table, const Compute& compute, const BackfillOptions& options) {
  if (!compute && options.executor == nullptr)
    throw InputError("The function to compute with is empty.");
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
  Dispatcher dispatcher(transaction, options.executor);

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
    // The function knows columns by the names that they had at the start.
    const BackfillTask task{{}, reads, options.fields ? assigned : named, options.filter};
    std::vector<FileCells> files = options.executor == nullptr
                                       ? ComputeFiles(target, versions, task, compute, store)
                                       : AddressedRows(target, versions, task);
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
    if (options.executor == nullptr) return plan;
    plan.write_elsewhere = [&, task, versions](const TableState& state, const Fields& equality) {
      return AddedUp(dispatcher.Run(state, JobOf(task, equality, options.resume),
                                    OneByOne(versions), "Computing"));
    };
    return plan;
  });
  store.Clear();
  return report;
}

}  // namespace intarsia
