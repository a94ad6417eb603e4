#include "series/entity_set.h"

#include <arrow/array.h>

#include <algorithm>

namespace intarsia {

EntitySet::EntitySet(KeyShape shape, const Arrays& columns, const arrow::LargeBinaryArray& keys,
                     const KeyOrder& order)
    : shape_(std::move(shape)) {
  // With more, going through them would cost more than skipping a few row groups saves.
  constexpr size_t kMaxToPruneBy = 1 << 15;
  const bool prunes = order.ends.size() <= kMaxToPruneBy &&
                      std::ranges::all_of(columns, [](const ArrayPtr& column) {
                        return column->null_count() == 0;
                      });
  RowIndices rows;
  for (const uint32_t end : order.ends) rows.push_back(order.rows[end - 1]);
  columns_ = TakeRows(columns, rows);
  for (const uint32_t row : rows) {
    numbers_.Insert(keys.GetView(row));
    if (!prunes) continue;
    Values& entity = values_.emplace_back();
    for (const ArrayPtr& column : columns) entity.push_back(ValueAt(*column, row));
  }
}

RowIndices EntitySet::Find(const arrow::LargeBinaryArray& keys) const {
  RowIndices numbers(keys.length());
  numbers_.FindEach(keys, 0, numbers);
  return numbers;
}

bool EntitySet::MayHave(const RangeLookup& ranges,
                        const std::function<bool(uint32_t)>& test) const {
  if (values_.empty()) return numbers_.size() > 0;
  std::vector<ColumnRange> columns;
  // No bound covers a NaN.
  for (const Field& field : shape_.entities)
    columns.push_back(field.type.is_floating() ? ColumnRange() : ranges(field.id, field.type));
  const auto begin = std::ranges::partition_point(values_, [&](const Values& entity) {
    return !columns.empty() && entity[0] < columns[0].lower;
  });
  for (auto entity = begin; entity != values_.end(); ++entity) {
    if (!columns.empty() && !IsNull(columns[0].upper) && (*entity)[0] > columns[0].upper) break;
    if (std::ranges::equal(columns, *entity, &ColumnRange::MayEqual) &&
        test(static_cast<uint32_t>(entity - values_.begin())))
      return true;
  }
  return false;
}

}  // namespace intarsia
