#include "series/key_shape.h"

#include <algorithm>

namespace intarsia {

KeyShape::KeyShape(const TimeSeriesKey& key)
    : entities(key.entities()),
      moment(key.fields.begin() + std::ssize(entities), key.fields.end()) {}

KeyShape::KeyShape(const Fields& key)
    : entities(key.begin(), key.end() - (key.back().type.is_integral() ? 1 : 0)),
      moment(key.begin() + std::ssize(entities), key.end()) {}

Moments KeyShape::MomentsOf(const Arrays& columns, int64_t rows) const {
  return {moment.empty() ? ArrayOf(std::vector<int64_t>(rows)) : columns[0],
          moment.size() > 1 ? columns[1] : nullptr};
}

std::pair<int64_t, int64_t> KeyShape::IndexSpan(const RangeLookup& ranges) const {
  if (moment.empty()) return {0, 0};
  const ColumnRange range = ranges(moment[0].id, moment[0].type);
  const bool may_be_null = range.may_be_null && !moment[0].required;
  return {IsNull(range.lower) || may_be_null ? INT64_MIN : std::get<int64_t>(range.lower),
          IsNull(range.upper) ? INT64_MAX : std::get<int64_t>(range.upper)};
}

int64_t RankOf(const FileReader& reader, size_t group) {
  constexpr int kGroupBits = 20;
  return (std::clamp<int64_t>(reader.origin(), 0, INT64_MAX >> kGroupBits) << kGroupBits) +
         static_cast<int64_t>(std::min<size_t>(group, (1 << kGroupBits) - 1));
}

int64_t EstimateRowBytes(const DataFile& file, const Fields& columns) {
  int64_t stored_bytes = 0;
  VisitFields(columns, [&](const Field& field) {
    const ColumnMetrics* metrics = file.FindMetrics(field.id);
    if (metrics != nullptr && (field.type.is_bytes() || !HasField(columns, field.id)))
      stored_bytes += std::clamp<int64_t>(metrics->size_bytes, 0, int64_t{1} << 40);
  });
  return (8 * std::ssize(columns)) + (2 * stored_bytes / std::max<int64_t>(1, file.record_count));
}

}  // namespace intarsia
