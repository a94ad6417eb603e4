#include "write/table_writer.h"

#include <arrow/compute/api.h>
#include <arrow/table.h>

#include "base/parallel.h"
#include "base/status.h"
#include "keys/buckets.h"
#include "keys/key_sort.h"
#include "write/partitioner.h"

namespace intarsia {
namespace {

// What sorting and partitioning hold for each row, beside its values.
constexpr int64_t kSortBytesPerRow = 24;

// The order that rows will be given. A time series is in key order, whatever its metadata says.
SortOrder OrderToWrite(const TableState& state) {
  const SortOrder declared = state.metadata().DefaultSortOrder();
  if (state.key()) {
    SortOrder by_key;
    for (const Field& field : state.key()->fields) by_key.fields.push_back({field.id, Transform()});
    by_key.id = declared.id;
    if (SortOrderToJson(by_key) != SortOrderToJson(declared)) by_key.id = 0;
    return by_key;
  }
  const bool can_follow = std::ranges::all_of(declared.fields, [&](const SortField& field) {
    const FieldRoute* route = state.schema().FindRoute(field.source_id);
    return route != nullptr && field.transform.Accepts(route->field->type);
  });
  return can_follow ? declared : SortOrder();
}

// The order as far as a Parquet footer can state it.
std::vector<SortedColumn> FooterOrder(const SortOrder& order, const Fields& stored) {
  std::vector<SortedColumn> sorting;
  for (const SortField& field : order.fields) {
    const auto column = std::ranges::find(stored, field.source_id, &Field::id);
    if (column == stored.end() || column->type.is_floating() ||
        field.transform.kind() != Transform::Kind::kIdentity) {
      break;
    }
    sorting.push_back(
        {static_cast<size_t>(column - stored.begin()), field.descending, field.nulls_first});
  }
  return sorting;
}

}  // namespace

TableWriter::TableWriter(const TableState& state, StagedFiles& staged,
                         const WriteSettings& settings, int64_t run_bytes,
                         const Fields& extra_fields)
    : state_(state),
      staged_(staged),
      settings_(settings),
      run_bytes_(run_bytes),
      fields_(state.schema().fields()),
      order_(OrderToWrite(state)) {
  fields_.insert(fields_.end(), extra_fields.begin(), extra_fields.end());
}

void TableWriter::Add(Arrays columns) {
  const int64_t rows = columns.at(0)->length();
  if (rows == 0) return;
  constexpr int64_t kArrayBytes = 256;
  const int64_t bytes =
      SizeInBytes(columns) + (rows * kSortBytesPerRow) + (std::ssize(columns) * kArrayBytes);
  if (buffered_bytes_ + bytes > std::min<int64_t>(run_bytes_, int64_t{16} << 30)) WriteRun();
  buffered_bytes_ += bytes;
  buffered_.push_back(std::move(columns));
}

std::vector<Run> TableWriter::Finish() {
  WriteRun();
  return std::move(runs_);
}

void TableWriter::WriteRun() {
  if (buffered_.empty()) return;
  const Arrays columns = ConcatenateColumns(std::exchange(buffered_, {}));
  buffered_bytes_ = 0;
  Run run;
  const auto partitions = SplitByPartition(
      state_.schema(), state_.default_spec(), [&](size_t i) { return columns[i]; },
      state_.key() ? SortTimeSeries(columns, run) : SortByOrder(columns));

  Fields stored_fields;
  Arrays stored;
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (fields_[i].type.id == TypeId::kUnknown) continue;
    stored_fields.push_back(fields_[i]);
    stored.push_back(columns[i]);
  }
  if (stored.empty()) throw SchemaMismatchError("The table has no column that can hold a value.");
  std::vector<DataFiles> files(partitions.size());
  ParallelFor(partitions.size(), [&](size_t i) {
    DataFile model{.spec_id = state_.default_spec().id, .partition = partitions[i].partition};
    if (order_.id != 0) model.sort_order_id = order_.id;
    FileWriter writer(state_, staged_, settings_, stored_fields, model,
                      FooterOrder(order_, stored_fields));
    writer.Write(stored, partitions[i].rows);
    files[i] = writer.Finish();
  });
  for (const DataFiles& part : files) run.files.insert(run.files.end(), part.begin(), part.end());
  runs_.push_back(std::move(run));
}

RowIndices TableWriter::SortTimeSeries(const Arrays& columns, Run& run) const {
  const TimeSeriesKey& key = *state_.key();
  const KeyCodec codec(key.fields);
  Arrays key_columns;
  for (const Field& field : key.fields)
    key_columns.push_back(columns[state_.schema().FindRoute(field.id)->column]);
  SortedKeys sorted = SortByKey(codec, key_columns, Buckets(key.spec, key.fields.back().type));
  run.may_repeat_keys = sorted.repeats_a_bucket;
  return std::move(sorted.order);
}

RowIndices TableWriter::SortByOrder(const Arrays& columns) const {
  namespace cp = arrow::compute;
  const int64_t rows = columns.at(0)->length();
  if (order_.fields.empty()) return RowsExcept(rows);
  Arrays keys;
  cp::SortOptions options;
  const auto add_key = [&](const arrow::Datum& key, bool descending) {
    options.sort_keys.emplace_back(
        arrow::FieldRef(static_cast<int>(keys.size())),
        descending ? cp::SortOrder::Descending : cp::SortOrder::Ascending);
    keys.push_back(key.make_array());
  };
  // Arrow puts NaN beside null; Iceberg puts it above every number.
  for (const SortField& field : order_.fields) {
    const ArrayPtr values = TransformSource(state_.schema(), field.source_id, field.transform,
                                            [&](size_t i) { return columns[i]; });
    if (values->null_count() > 0) add_key(Unwrap(cp::IsNull(values)), field.nulls_first);
    if (arrow::is_floating(values->type_id())) add_key(Unwrap(cp::IsNan(values)), field.descending);
    add_key(values, field.descending);
  }
  const ArrayPtr indices = Unwrap(cp::SortIndices(BatchOf(keys, rows), options));
  const auto order = ValuesOf<uint64_t>(*indices);
  return {order.begin(), order.end()};
}

}  // namespace intarsia
