#include "rows/backfill.h"

#include "base/text.h"
#include "edit/columns.h"
#include "iceberg/arrow_types.h"
#include "patch/patch_set.h"
#include "rows/backfill_guard.h"
#include "rows/backfill_task.h"
#include "rows/update.h"
#include "schema/alter.h"
#include "schema/schema_editor.h"

namespace intarsia {
namespace {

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
  MetadataUpdates updates = editor.ToUpdates();
  if (!FilesThatNamesWouldMislead(state, updates).empty()) {
    throw SchemaMismatchError(
        Cat("Some data files have no field ids, and hold an earlier column of a new column's name. "
            "Nothing was changed. Add the columns with ",
            Call("add_columns"), " first, which rewrites those files."));
  }
  return updates;
}

// Leaves out files that were appended after `start`. One that was made from older files as well
// cannot be told from those, and is filled whole, unless that would overwrite a value.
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

std::vector<Job::Column> AsJobColumns(const Fields& fields) {
  std::vector<Job::Column> columns;
  for (const Field& field : fields) columns.push_back({field.id, field.name});
  return columns;
}

void CheckResumeName(const std::string& name) {
  if (name.empty() || name.size() > 200 || name.starts_with('.') ||
      name.find_first_of(std::string_view("/\\\0", 3)) != std::string::npos) {
    throw InputError("resume must be a name of up to 200 bytes, with no slash and no leading dot.");
  }
}

// Computing a file again must not undo what a rival has since put in its assigned cells.
void RefuseChangedCells(const TableState& start, const TableStatePtr& now,
                        const FileVersions& first, const FileVersions& versions, Job job,
                        Runner& runner) {
  job.kind = Job::Kind::kCheckCells;
  // Nobody else can have set a column that is still to be added.
  std::erase_if(job.columns,
                [&](const Job::Column& column) { return !now->schema().FindRoute(column.id); });
  const FileVersions fresh = VersionsNotIn(versions, first);
  if (job.columns.empty() || (fresh.empty() && versions.size() == first.size())) return;
  job.start_version = start.version();
  job.start_snapshot_id = start.metadata().current_snapshot_id().value_or(0);
  runner.Run(now, job, {fresh}, {"Matching keys", RequireUnchangedCells});
}

}  // namespace

UpdateReport Backfill(TableHandle& table, const Compute& compute, const BackfillOptions& options) {
  if (!compute && options.executor == nullptr)
    throw InputError("The function to compute with is empty.");
  if (options.resume) CheckResumeName(*options.resume);
  if (options.fields && !options.columns.empty())
    throw InputError("Give columns or fields, not both.");
  Transaction transaction(table);
  const TableStatePtr start = transaction.shared_base();
  const Fields reads =
      options.reads.empty() ? Fields() : ColumnsNamed(start->schema(), options.reads, "reads");
  const Fields named =
      options.fields ? Fields() : ColumnsNamed(start->schema(), options.columns, "columns");
  Editor editor(transaction,
                {.mode = options.mode, .executor = options.executor, .resume = options.resume});

  std::optional<FileVersions> first;
  Fields filter_columns;
  const EditOutcome outcome = editor.Commit([&] {
    const TableState& base = transaction.base();
    SameColumnsIn(base, reads, start->version());
    const MetadataUpdates updates = AddMissingFields(base, options.fields);
    const TableStatePtr target = base.With(updates);
    const Fields assigned =
        options.fields ? ColumnsNamed(target->schema(), options.fields->field_names(), "columns")
                       : SameColumnsIn(base, named, start->version());
    editor.Check(*target, assigned);

    const BoundFilter filter(options.filter, target->schema(), base.zone());
    Fields compared = filter.columns();
    std::erase_if(compared,
                  [&](const Field& field) { return base.schema().FindRoute(field.id) == nullptr; });
    if (!first) filter_columns = compared;
    if (NamesOf(SameColumnsIn(base, filter_columns, start->version())) != NamesOf(filter_columns)) {
      throw ConflictError("A column of the filter was renamed meanwhile. Nothing was changed.",
                          start->version(), base.version());
    }

    FileVersions versions = PlanFiles(base, base.current_snapshot(), filter.predicate());
    DropAppendedFiles(base, *start, versions);
    // The function knows columns by the names that they had at the start.
    const Job job{Job::Kind::kBackfill, AsJobColumns(reads),
                  AsJobColumns(options.fields ? assigned : named), options.filter};
    if (!first) first = versions;
    RefuseChangedCells(*start, transaction.shared_base(), *first, versions, job, editor.runner());
    EditSet edits{
        .rows = ComputingCells(target->schema(), job, compute), .updates = updates, .job = job};
    edits.rows.files = std::move(versions);
    return edits;
  });
  return ReportOnUpdate(outcome, options.mode);
}

}  // namespace intarsia
