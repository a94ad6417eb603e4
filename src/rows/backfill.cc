#include "rows/backfill.h"

#include <unordered_set>
#include "base/settings.h"
#include "base/text.h"
#include "edit/columns.h"
#include "edit/trace.h"
#include "iceberg/arrow_types.h"
#include "iceberg/schema_json.h"
#include "patch/patch_set.h"
#include "rows/backfill_guard.h"
#include "rows/backfill_task.h"
#include "rows/function_caller.h"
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
  for (const auto& field : schema->fields()) {
    const auto clash = DescribeOtherType(state, field);
    if (!clash) continue;
    throw SchemaMismatchError(Cat("The column ", *clash,
                                  ". Give its name alone to keep that type. Nothing was changed."));
  }
  return AddMissingColumns(state, schema->fields());
}

std::vector<Job::Column> AsJobColumns(const Fields& fields) {
  std::vector<Job::Column> columns;
  for (const Field& field : fields) columns.push_back({field.id, field.name});
  return columns;
}

void CheckBackfillOptions(const Compute& compute, const BackfillOptions& options) {
  if (!compute && options.executor == nullptr)
    throw InputError("The function to compute with is empty.");
  const std::string name = options.resume.value_or("any");
  if (name.empty() || name.size() > 200 || name.starts_with('.') ||
      name.find_first_of(std::string_view("/\\\0", 3)) != std::string::npos) {
    throw InputError("resume must be a name of up to 200 bytes, with no slash and no leading dot.");
  }
  if (options.fields && !options.columns.empty())
    throw InputError("Give columns or fields, not both.");
  if (options.batch_size.value_or(1) < 1) throw InputError("batch_size must be at least 1.");
}

std::set<std::string> PathsOf(const FileVersions& versions) {
  std::set<std::string> paths;
  for (const FileVersion& version : versions) paths.insert(version.data->path);
  return paths;
}

// The files that may hold rows which lay in `gone` at the start. A rollback brings back old ones.
FileVersions SuccessorsOf(const FileVersions& gone, const FileVersions& unchanged,
                          const TableState& start, const TableState& now, const Predicate& filter) {
  const Fields key = RowKeyOf(now);
  const std::set<std::string> gone_paths = PathsOf(gone);
  const std::set<std::string> unchanged_paths = PathsOf(unchanged);
  std::map<int64_t, bool> is_append;
  const auto is_unrelated = [&](const FileVersion& version) {
    if (gone_paths.contains(version.data->path)) return false;
    if (unchanged_paths.contains(version.data->path)) return true;
    const auto [known, is_new] = is_append.try_emplace(version.data->snapshot_id.value_or(0));
    if (is_new && version.data->file_sequence_number > start.metadata().last_sequence_number) {
      auto snapshot = now.metadata().FindSnapshot(known->first);
      known->second = snapshot && snapshot->summary["operation"] == "append";
    }
    const Predicate bounds = KeyBoundsOf(now, version, key);
    return known->second || std::ranges::none_of(gone, [&](const FileVersion& old) {
             return bounds.MayMatch(RangesOf(now, old));
           });
  };
  // With a key, the filter has chosen its rows at the start.
  FileVersions versions =
      PlanFiles(now, now.current_snapshot(), key.empty() ? filter : Predicate());
  std::erase_if(versions, is_unrelated);
  return versions;
}

FileVersions FilesAfter(const FileVersion& before, const FileChanges& changes) {
  FileVersions after;
  for (const DataFilePtr& file : changes.added) after.push_back({file});
  for (const DataFilePtr& patch : changes.added_patches)
    after.emplace_back(before).patches.push_back({patch});
  return after;
}

// What stays the same across the attempts, and what each leaves for the next.
class Backfiller {
 public:
  Backfiller(Transaction& transaction, Editor& editor, const Compute& compute,
             const BackfillOptions& options)
      : transaction_(transaction),
        editor_(editor),
        compute_(compute),
        options_(options),
        start_(transaction.shared_base()) {
    if (!options.reads.empty()) reads_ = ColumnsNamed(start_->schema(), options.reads, "reads");
    if (!options.fields) named_ = ColumnsNamed(start_->schema(), options.columns, "columns");
  }

  EditSet Build() {
    const TableState& base = transaction_.base();
    SameColumnsIn(base, reads_, start_->version());
    EditSet edits{.updates = AddMissingFields(base, options_.fields)};
    const TableStatePtr target = base.With(edits.updates);
    const Fields assigned =
        options_.fields ? ColumnsNamed(target->schema(), options_.fields->field_names(), "columns")
                        : SameColumnsIn(base, named_, start_->version());
    RefuseRequired(assigned);
    // The function knows columns by the names that they had at the start.
    edits.job = {Job::Kind::kBackfill,
                 AsJobColumns(reads_),
                 AsJobColumns(options_.fields ? assigned : named_),
                 options_.filter,
                 IdsOf(editor_.Check(*target, assigned)),
                 options_.on_error == OnError::kNull,
                 options_.batch_size};
    const BoundFilter filter(options_.filter, target->schema(), base.zone());
    RequireSameFilter(filter);

    FileVersions files = PlanFiles(base, base.current_snapshot(), filter.predicate());
    if (first_) {
      files = FollowRivals(files, filter, *target, edits.job);
    } else {
      first_ = files;
      start_ = transaction_.shared_base();
    }
    edits.rows = ComputingCells(target->schema(), edits.job, compute_);
    edits.rows.files = files;
    edits.on_written = [this, files, assigned](const std::vector<FileChanges>& results) {
      filled_.clear();
      for (size_t i = 0; i < files.size(); ++i) {
        filled_.push_back({files[i], FilesAfter(files[i], results[i]), results[i].computed.failed});
        std::ranges::sort(filled_.back().failed_rows);
      }
      filled_columns_ = assigned;
      if (std::string failure = AddedUp(results).computed.failure; !failure.empty())
        failure_ = std::move(failure);
    };
    return edits;
  }

  // Describes a row that the function failed on, if any.
  const std::string& failure() const { return failure_; }

 private:
  void RefuseRequired(const Fields& assigned) const {
    const auto required = std::ranges::find_if(assigned, &Field::required);
    if (options_.on_error == OnError::kRaise || required == assigned.end()) return;
    throw SchemaMismatchError(Cat("The column '", required->name,
                                  "' is required, so it cannot take the nulls of ",
                                  Choice("on_error", "null"), ". Make it optional first."));
  }

  void RequireSameFilter(const BoundFilter& filter) {
    const TableState& base = transaction_.base();
    if (!first_) {
      filter_columns_ = filter.columns();
      std::erase_if(filter_columns_,
                    [&](const Field& field) { return !base.schema().FindRoute(field.id); });
    }
    if (NamesOf(SameColumnsIn(base, filter_columns_, start_->version())) ==
        NamesOf(filter_columns_))
      return;
    throw ConflictError("A column of the filter was renamed meanwhile. Nothing was changed.",
                        start_->version(), base.version());
  }

  // Returns the files to fill after a lost race, and gives the job what it needs for the new ones.
  FileVersions FollowRivals(const FileVersions& matching, const BoundFilter& filter,
                            const TableState& target, Job& job) {
    const TableState& base = transaction_.base();
    const FileVersions gone = VersionsNotIn(*first_, matching);
    FileVersions files = VersionsNotIn(*first_, gone);
    const FileVersions fresh = gone.empty()
                                   ? FileVersions()
                                   : SuccessorsOf(gone, files, *start_, base, filter.predicate());
    files.insert(files.end(), fresh.begin(), fresh.end());
    const FileVersions unfinished = editor_.runner().Unfinished(target, job, files);
    if (unfinished.empty()) return files;

    const FileVersions settled = VersionsNotIn(files, unfinished);
    Trail trail{start_->version(), VersionsNotIn(*first_, settled)};
    if (RowKeyOf(base).empty()) {
      if (!fresh.empty()) CheckCells(fresh, {start_->version(), gone}, job);
      return files;
    }
    if (!fresh.empty()) RequireStartIsKept();
    std::unordered_set<std::string> identities;
    for (const FileVersion& version : settled) identities.insert(version.Identity());
    std::ranges::copy_if(filled_, std::back_inserter(trail.filled), [&](const Trail::Filled& file) {
      return !identities.contains(file.before.Identity());
    });
    trail.filled_columns = Dump(SchemaToJson(Schema(0, filled_columns_)));
    job.trail = std::move(trail);
    transaction_.files().CloseAll();
    return files;
  }

  void CheckCells(const FileVersions& fresh, Trail trail, Job job) {
    const TableStatePtr now = transaction_.shared_base();
    // Nobody else can have set a column that is still to be added.
    std::erase_if(job.columns,
                  [&](const Job::Column& column) { return !now->schema().FindRoute(column.id); });
    if (job.columns.empty()) return;
    RequireStartIsKept();
    job.kind = Job::Kind::kCheckCells;
    job.trail = std::move(trail);
    editor_.runner().Run(now, job, {fresh}, {"Matching keys", RequireUnchangedCells});
  }

  // A thinned snapshot has left the metadata too, but the lease keeps its files.
  void RequireStartIsKept() const {
    const TableState& now = transaction_.base();
    const Snapshot start = start_->current_snapshot().value();
    if (now.metadata().FindSnapshot(start.id) ||
        now.storage().Stat(now.Resolve(start.manifest_list)))
      return;
    throw ConflictError(
        Cat("The backfill cannot go on from version ", start_->version(), " to ", now.version(),
            ": the version that it began with has expired. Nothing was changed. ",
            "Run it again, and expire no snapshots meanwhile."),
        start_->version(), now.version());
  }

  Transaction& transaction_;
  Editor& editor_;
  const Compute& compute_;
  const BackfillOptions& options_;
  TableStatePtr start_;
  Fields reads_;
  Fields named_;
  Fields filter_columns_;
  std::optional<FileVersions> first_;  // The files that may have held a matching row at the start.
  std::vector<Trail::Filled> filled_;
  Fields filled_columns_;
  std::string failure_;
};

}  // namespace

BackfillReport Backfill(TableHandle& table, const Compute& compute,
                        const BackfillOptions& options) {
  CheckBackfillOptions(compute, options);
  Transaction transaction(table, "backfill");
  Editor editor(transaction,
                {.mode = options.mode, .executor = options.executor, .resume = options.resume});
  Backfiller backfiller(transaction, editor, compute, options);
  const EditOutcome outcome = editor.Commit([&] { return backfiller.Build(); });

  const ComputedRows& rows = outcome.edited.computed;
  BackfillReport report{ReportOnUpdate(outcome, options.mode), editor.runner().RowsComputed(),
                        rows.reused, std::ssize(rows.failed)};
  if (report.rows_failed == 0) return report;
  report.note = Cat(report.note ? *report.note + " " : "", "The function failed on ",
                    report.rows_failed, report.rows_failed == 1 ? " row" : " rows", ", left null",
                    backfiller.failure().empty() ? "." : ", such as ", backfiller.failure());
  return report;
}

}  // namespace intarsia
