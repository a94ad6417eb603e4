#include "write/row_order.h"

#include <arrow/compute/api.h>
#include <algorithm>
#include "base/status.h"

namespace intarsia {
namespace {

RowIndices SortByOrder(const Schema& schema, const SortOrder& order, const ColumnLookup& column,
                       int64_t rows) {
  namespace cp = arrow::compute;
  if (order.fields.empty()) return RowsExcept(rows);
  Arrays keys;
  cp::SortOptions options;
  const auto add_key = [&](const arrow::Datum& key, bool descending) {
    options.sort_keys.emplace_back(
        arrow::FieldRef(static_cast<int>(keys.size())),
        descending ? cp::SortOrder::Descending : cp::SortOrder::Ascending);
    keys.push_back(key.make_array());
  };
  // Arrow puts NaN beside null; Iceberg puts it above every number.
  for (const SortField& field : order.fields) {
    const ArrayPtr values = TransformSource(schema, field.source_id, field.transform, column);
    if (values->null_count() > 0) add_key(Unwrap(cp::IsNull(values)), field.nulls_first);
    if (arrow::is_floating(values->type_id())) add_key(Unwrap(cp::IsNan(values)), field.descending);
    add_key(values, field.descending);
  }
  const ArrayPtr indices = Unwrap(cp::SortIndices(BatchOf(keys, rows), options));
  const auto sorted = ValuesOf<uint64_t>(*indices);
  return {sorted.begin(), sorted.end()};
}

}  // namespace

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

SortedKeys SortRows(const TableState& state, const SortOrder& order, const ColumnLookup& column,
                    int64_t rows) {
  if (!state.key())
    return {SortByOrder(state.schema(), order, column, rows), {}, /*repeats_a_bucket=*/true};
  const TimeSeriesKey& key = *state.key();
  Arrays keys;
  for (const Field& field : key.fields)
    keys.push_back(column(state.schema().FindRoute(field.id)->column));
  return SortByKey(key, keys);
}

}  // namespace intarsia
