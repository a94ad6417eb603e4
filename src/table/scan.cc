#include "intarsia/scan.h"

#include <arrow/table.h>

#include "base/entry.h"
#include "edit/columns.h"
#include "iceberg/arrow_types.h"
#include "patch/patch_set.h"
#include "scan/batch_reader.h"
#include "series/ordered_scan.h"
#include "table/scan_impl.h"
#include "windows/computed_scan.h"

namespace intarsia {
namespace {

// In format 3, the lineage columns can be named like any other.
std::shared_ptr<const Schema> Nameable(const TableState& state, const TableView& view) {
  if (state.metadata().format_version < 3) return view.schema;
  Fields fields = view.schema->fields();
  for (const Field& field : {RowIdField(), LastUpdatedSequenceField()}) {
    if (view.schema->FindColumn(field.name) == nullptr) fields.push_back(field);
  }
  return std::make_shared<Schema>(view.schema->id(), std::move(fields));
}

// Computed columns come last, unless they are named.
Fields ResultColumns(const Schema& schema, const Scan::Impl& scan,
                     const std::optional<std::vector<std::string>>& names) {
  const Fields& computed = scan.computed.fields;
  for (const Field& field : computed) {
    if (schema.FindColumn(field.name) == nullptr) continue;
    throw SchemaMismatchError(Cat("The table has a column '", field.name,
                                  "' already. Give another name in ", Option("compute"), "."));
  }
  Fields columns = names ? Fields() : scan.view.schema->fields();
  if (names && !names->empty()) {
    columns = computed.empty() ? ColumnsNamed(schema, *names, "columns")
                               : ColumnsNamed(Schema(0, Concatenated(schema.fields(), computed)),
                                              *names, "columns");
  }
  for (const Field& field : computed) {
    if (!HasField(columns, field.id)) columns.push_back(field);
  }
  return columns;
}

Scan Bind(Scan::Impl scan, const std::optional<std::vector<std::string>>& columns,
          const std::optional<Filter>& filter) {
  const auto schema = Nameable(*scan.state, scan.view);
  scan.columns = ResultColumns(*schema, scan, columns);
  if (filter) scan.conditions.push_back(ExpressionOf(*filter, *schema, scan.state->zone()));
  auto conditions =
      scan.series ? scan.series->InRange() : std::vector<arrow::compute::Expression>();
  std::ranges::copy(scan.conditions, std::back_inserter(conditions));
  scan.filter =
      std::make_shared<BoundFilter>(std::nullopt, *schema, nullptr, std::move(conditions));
  return Scan(std::make_shared<const Scan::Impl>(std::move(scan)));
}

FileVersions Plan(const Scan::Impl& scan) {
  return scan.series ? scan.series->Plan(*scan.filter)
                     : PlanFiles(*scan.state, scan.view.snapshot, scan.filter->predicate());
}

bool PicksEntities(const Scan::Impl& scan) { return scan.series && scan.series->entities; }

// Only the ordered stream knows the entity of each row.
NextRows RowsOf(const Scan::Impl& scan, FileVersions versions, const Fields& columns) {
  if (versions.empty() || (!scan.is_ordered && !PicksEntities(scan))) {
    return [stream = std::make_shared<RowStream>(scan.state, std::move(versions), columns,
                                                 scan.filter)] { return stream->Next(); };
  }
  const auto deletes = std::make_shared<DeleteLoader>(scan.state);
  const GroupReading reading{KeyShape(scan.series->key), {}, scan.filter, scan.series->entities};
  return [deletes, busy = std::make_shared<Busy>(*scan.state, Busy::As::kReader),
          stream = std::make_shared<OrderedScan>(std::move(versions), *deletes, reading, columns)] {
    return stream->Next();
  };
}

NextRows ResultOf(const Scan::Impl& scan) {
  const auto read = [&](const Fields& columns) { return RowsOf(scan, Plan(scan), columns); };
  if (scan.computed.terms.empty()) return read(scan.columns);
  if (!scan.computed.back.steps.empty())
    return ComputedOverWindows(scan.columns, scan.computed, *scan.series, scan.filter);
  Fields key = RowKeyOf(*scan.state);
  std::erase_if(
      key, [&](const Field& field) { return scan.view.schema->FindRoute(field.id) == nullptr; });
  return ComputedRowByRow(scan.columns, scan.computed, KeyColumnsIn(scan.view, key), read);
}

}  // namespace

Scan MakeScan(const TableStatePtr& state, const ScanOptions& options) {
  if (options.limit < 0 && options.limit) throw InputError("limit cannot be negative.");
  Scan::Impl scan{
      .state = state, .limit = options.limit, .is_ordered = options.order == RowOrder::kKey};
  scan.view = ChooseView(*state, options);
  scan.computed = ComputedColumns(options.compute, *state, scan.view);
  if (scan.is_ordered || options.entities || options.start || options.end ||
      !scan.computed.back.steps.empty())
    scan.series = std::make_shared<SeriesQuery>(state, options);
  return Bind(std::move(scan), options.columns, options.filter);
}

Scan Scan::Select(const std::optional<std::vector<std::string>>& columns,
                  const std::optional<Filter>& filter) const {
  Impl unfiltered = *impl_;
  unfiltered.conditions.clear();
  return OnTable(impl_->state->root(),
                 [&] { return Bind(std::move(unfiltered), columns, filter); });
}

Scan Scan::Narrow(const std::vector<std::string>& columns,
                  const std::optional<Filter>& filter) const {
  return OnTable(impl_->state->root(), [&] { return Bind(*impl_, columns, filter); });
}

std::shared_ptr<arrow::Schema> Scan::schema() const {
  return OnTable(impl_->state->root(), [&] { return UserSchema(impl_->columns); });
}

std::shared_ptr<arrow::RecordBatchReader> Scan::ToReader() const {
  return OnTable(impl_->state->root(), [&] {
    return MakeBatchReader(impl_->state->root(), impl_->columns, ResultOf(*impl_), impl_->limit);
  });
}

std::shared_ptr<arrow::Table> Scan::ToTable() const { return Unwrap(ToReader()->ToTable()); }

int64_t Scan::Count() const {
  return OnTable(impl_->state->root(), [&] {
    const int64_t limit = impl_->limit.value_or(INT64_MAX);
    int64_t count = 0;
    FileVersions unread;
    for (FileVersion& version : Plan(*impl_)) {
      const auto rows = version.LiveRowCount();
      if (rows && !PicksEntities(*impl_) &&
          impl_->filter->predicate().MatchesAll(RangesOf(*impl_->state, version))) {
        count += *rows;
      } else {
        unread.push_back(std::move(version));
      }
    }
    const NextRows next = RowsOf(*impl_, std::move(unread), {});
    while (count < limit) {
      const auto rows = next();
      if (!rows) return count;
      count += rows->count;
    }
    return limit;
  });
}

std::vector<ScanFile> Scan::Files() const {
  return OnTable(impl_->state->root(), [&] {
    const TableState& state = *impl_->state;
    std::vector<ScanFile> files;
    for (const auto& [data, deletes, patches] : Plan(*impl_)) {
      files.push_back({state.Resolve(data->path), data->record_count, data->size_bytes});
      for (const DataFilePtr& file : deletes)
        files.back().delete_files.push_back(state.Resolve(file->path));
      for (const Patch& patch : patches)
        files.back().patch_files.push_back(patch.unstored ? patch.file->path
                                                          : state.Resolve(patch.file->path));
    }
    return files;
  });
}

}  // namespace intarsia
