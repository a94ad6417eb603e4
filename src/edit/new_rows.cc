#include "edit/new_rows.h"

#include <algorithm>

#include "base/settings.h"
#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "commit/claims.h"
#include "derive/filler.h"
#include "edit/columns.h"
#include "edit/existing_file.h"
#include "edit/first_schema.h"
#include "edit/functions.h"
#include "edit/row_age.h"
#include "edit/source_reader.h"
#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"
#include "patch/patch_set.h"
#include "scan/batch_reader.h"
#include "series/key_shape.h"
#include "storage/paths.h"
#include "write/row_order.h"

namespace intarsia {
namespace {

SourceReader::Rules AppendRules(const TableState& state, bool may_be_partial) {
  const bool may_omit =
      may_be_partial || !state.key() || HasReaderFeature(state.metadata(), kAddedColumnsFeature);
  return {may_omit,
          false,
          Cat("The table's columns are ", ListNames(NamesOf(state.schema().fields())),
              ", of which ", may_omit ? "the required ones" : "all", " must be given; ",
              Call("add_columns"), " adds others."),
          IngestTimeField(state),
          /*may_omit_unknown=*/true,
          /*is_a_step=*/true,
          DerivedColumns(state)};
}

// Whether files written for `then` are right for `now`, which evolved from it.
bool StillFits(const Schema& then, const Schema& now) {
  std::set<int> written;
  VisitFields(then.fields(), [&](const Field& field) { written.insert(field.id); });
  const bool lacks_required = std::ranges::any_of(now.fields(), [&](const Field& field) {
    return field.required && field.initial_default.empty() && !written.contains(field.id);
  });
  VisitFields(now.fields(), [&](const Field& field) { written.erase(field.id); });
  return written.empty() && !lacks_required;
}

void RefuseExistingFiles(const TableState& state) {
  const Fields derived = DerivedColumns(state);
  if (derived.empty()) return;
  throw SchemaMismatchError(
      Cat("A file cannot be added as it is, because the table has the derived column '",
          derived[0].name, "'. Nothing was changed. Append its rows instead."));
}

// Until they are computed they are nulls, so only the stored rows tell how wide they will be.
int64_t RowBytesOfWideDerivedColumns(const TableState& state) {
  Fields wide = DerivedColumns(state);
  std::erase_if(wide,
                [](const Field& one) { return !one.type.is_bytes() && !one.type.is_nested(); });
  if (wide.empty()) return 0;
  FileVersions versions;
  try {
    versions = PlanFiles(state, state.current_snapshot(), {});
  } catch (const CorruptTableError&) {
    return 0;  // It may have expired while the source was read, which must not fail the append.
  }
  Int128 bytes = 0;
  Int128 rows = 0;
  for (const FileVersion& version : versions) {
    Int128 most = Int128{EstimateRowBytes(*version.data, wide)} * version.data->record_count;
    for (const Patch& patch : version.NarrowedTo(wide).patches)
      most = std::max(most, Int128{2} * patch.file->size_bytes);
    bytes += most;
    rows += version.data->record_count;
  }
  return rows > 0 ? std::clamp<int64_t>(Saturate(bytes / rows), 0, MemoryLimit()) : 0;
}

DataFiles FilledFilesOf(std::vector<Run> runs) {
  std::erase_if(runs, [](const Run& run) { return !run.is_filled; });
  return FilesOf(runs);
}

}  // namespace

void CheckKeyValues(const TableState& state, const Field& field, const arrow::Array& column,
                    int64_t first_row) {
  const bool is_unsigned = state.key() && field.name == state.key()->spec.index_column &&
                           state.key()->spec.index_type == "uint64";
  for (int64_t row = 0; (is_unsigned || column.null_count() > 0) && row < column.length(); ++row) {
    const Value value = ValueAt(column, row);
    if (!IsNull(value) && (!is_unsigned || std::get<int64_t>(value) >= 0)) continue;
    throw SchemaMismatchError(Cat("In source row ", first_row + row, ", the key column '",
                                  field.name, "' is ", FormatValue(value, field.type),
                                  IsNull(value) ? "" : ", but it is a uint64",
                                  ". Nothing was changed."));
  }
}

// The usual append comes after the rows that its windows read, and so is written only once.
TableWriter::Fill NewRows::Filling(const TableStatePtr& state) {
  const Definitions definitions = DefinitionsOf(*state);
  const Fields derived = DerivedColumns(*state);
  const auto is_derived = [&](const auto& field) {
    const FieldRoute* route = state->schema().FindRoute(field.source_id);
    return route != nullptr && HasField(derived, state->schema().fields()[route->column].id);
  };
  // The rows' schema may be that of an earlier version, with other definitions.
  const auto text = [](const TableState& one) {
    return one.metadata().Property(property::kDerivedColumns);
  };
  if (definitions.empty() || text(*state) != text(transaction_.base()) ||
      std::ranges::any_of(OrderToWrite(*state).fields, is_derived) ||
      std::ranges::any_of(state->default_spec().fields, is_derived))
    return nullptr;
  if (filled_in_ != transaction_.shared_base()) {
    for (Run& run : runs_) run.is_filled = false;
  }
  filled_in_ = transaction_.shared_base();
  return [this, state, definitions](const Arrays& columns, const SortedKeys& sorted,
                                    const std::vector<Run>& earlier) {
    DataFiles filled = FilledFilesOf(runs_);
    std::ranges::copy(FilledFilesOf(earlier), std::back_inserter(filled));
    if (!filled.empty()) transaction_.files().CloseAll();
    Draft draft(filled_in_);
    draft.Insert(filled);
    const auto functions = std::make_shared<DerivedFunctions>(transaction_.handle().functions());
    return std::make_unique<Filler>(state, definitions, draft,
                                    std::bind_front(&DerivedFunctions::Call, functions), columns,
                                    sorted);
  };
}

DataFiles NewRows::FilledFiles() const {
  return filled_in_ == transaction_.shared_base() ? FilledFilesOf(runs_) : DataFiles();
}

std::vector<Run> NewRows::WriteRuns(const TableStatePtr& table, const Source& source) {
  const TableState& state = *table;
  const WriteSettings settings(state, options_);
  SourceReader reader(source, WritableFields(state.schema().fields()),
                      AppendRules(state, may_be_partial_));
  TableWriter writer(state, transaction_.files(), settings, MemoryLimit() / 5 * 2);
  writer.SetFill(Filling(table));
  constexpr int64_t kFewRows = 4096;  // A small append need not list the table's files.
  bool is_large = false;
  while (auto columns = reader.Next()) {
    if (reader.rows_read() > kFewRows && !std::exchange(is_large, true))
      writer.ExpectFilledBytes(RowBytesOfWideDerivedColumns(transaction_.base()));
    for (const Field& field : state.key() ? state.key()->fields : Fields()) {
      const ArrayPtr& column = columns->at(state.schema().FindRoute(field.id)->column);
      CheckKeyValues(state, field, *column, reader.rows_read() - column->length());
    }
    StampIngestTime(state, *columns);
    writer.Add(*std::move(columns));
  }
  const Progress progress("Writing", "rows");
  return writer.Finish();
}

void NewRows::ExpectPartialRows(const std::shared_ptr<arrow::Schema>& schema) {
  may_be_partial_ = true;
  if (!target_->awaits_schema()) return;
  target_ = target_->With(FirstSchema(*target_, *schema));
  first_schema_ = schema;
}

void NewRows::Write(const Source& source) {
  const bool is_first = target_->awaits_schema();
  const TableStatePtr state =
      is_first ? target_->With(FirstSchema(*target_, *source->schema())) : target_;
  std::vector<Run> runs = WriteRuns(state, source);
  for (std::string& name : DerivedAmong(*state, *source->schema())) {
    if (std::ranges::count(ignored_, name) == 0) ignored_.push_back(std::move(name));
  }
  WarnOfExpiredRows(*state, FilesOf(runs));
  std::ranges::move(runs, std::back_inserter(runs_));
  if (is_first) first_schema_ = source->schema();
  target_ = state;
}

void NewRows::AddExistingFile(const std::string& path) {
  RefuseExistingFiles(*target_);
  const std::string absolute = AbsolutePath(path);
  const std::string canonical = target_->storage().Canonical(absolute);
  if (std::ranges::count(existing_paths_, canonical) > 0) {
    throw InputError(Cat(absolute, " was already added to this append."), absolute);
  }
  RefuseFileOfAnotherTable(*target_, canonical);
  ClaimFile(*target_, canonical, transaction_.files());
  ExistingFile found = InspectExistingFile(*target_, absolute);
  if (found.name_mapping) {
    MetadataUpdates updates;
    updates.SetProperty(property::kNameMapping, found.name_mapping);
    target_ = target_->With(updates);
    name_mapping_ = std::move(found.name_mapping);
  }
  existing_paths_.push_back(canonical);
  runs_.push_back({{found.file}});
}

Changes NewRows::Prepare(MetadataUpdates updates) {
  const TableState& base = transaction_.base();
  Changes changes{std::move(updates), "append"};
  if (base.awaits_schema() && first_schema_) changes.updates = FirstSchema(base, *first_schema_);
  if (name_mapping_) {
    RequireSameNameMapping(*first_base_, base);
    changes.updates.SetProperty(property::kNameMapping, name_mapping_);
  }
  if (!existing_paths_.empty()) {
    RefuseExistingFiles(base);
    RefuseLiveFiles(base, existing_paths_);
  }
  const TableStatePtr now =
      changes.updates.empty() ? transaction_.shared_base() : base.With(changes.updates);
  // Two first appends number their columns alike, whatever the columns are.
  const bool fits = first_schema_ ? now->schema().fields() == target_->schema().fields()
                                  : StillFits(target_->schema(), now->schema());
  if (!fits && !runs_.empty()) {
    transaction_.files().CloseAll();
    checked_.reset();
    FileVersions written;
    for (const DataFilePtr& file : files()) written.push_back({file});
    for (Run& run : runs_) run.is_filled = false;
    runs_ = WriteRuns(
        now,
        MakeBatchReader(target_, std::move(written), SupportedFields(target_->schema().fields()),
                        std::make_shared<BoundFilter>(std::nullopt, target_->schema())));
  }
  if (!base.awaits_schema()) first_schema_ = nullptr;
  // The rows in memory have the columns that they were written with.
  if (now->schema().fields() != target_->schema().fields() && fits) {
    for (Run& run : runs_) run.newest_rows.clear();
  }
  target_ = now;
  changes.files.added = files();
  if (std::ranges::none_of(runs_, [](const Run& run) { return run.newest_rows.empty(); })) {
    changes.newest_rows.emplace();
    for (const Run& run : runs_) changes.newest_rows->push_back(run.newest_rows);
  }
  return changes;
}

void NewRows::CheckUnique(const FileChanges& others) {
  if (runs_.empty() || !target_->key()) return;
  FileVersions near;
  const auto remaining = [&](const Predicate& bounds) {
    const TableState& base = transaction_.base();
    near = VersionsNotIn(PlanFiles(base, base.current_snapshot(), bounds), others.removed);
    for (const DataFilePtr& file : others.added) {
      if (file->content == Content::kData) near.push_back({file});
    }
    return VersionsNotIn(near, checked_.value_or(FileVersions()));
  };
  intarsia::CheckUnique(target_, runs_, remaining, transaction_.files(), checked_.has_value());
  checked_ = std::move(near);
}

DataFiles NewRows::files() const { return FilesOf(runs_); }

int64_t NewRows::row_count() const {
  int64_t rows = 0;
  for (const DataFilePtr& file : files()) rows += file->record_count;
  return rows;
}

}  // namespace intarsia
