#include "keys/key_bounds.h"
#include <optional>
#include <utility>
#include "base/short_bytes.h"

namespace intarsia {

void KeyBounds::Column::Add(const Value& value) {
  if (IsNull(min) || value < min) min = value;
  if (IsNull(max) || value > max) max = value;
  if (!is_full() && !IsNan(value)) distinct.insert(value);
}

void KeyBounds::Add(const KeyTable& keys) {
  for (uint32_t code = 0; code < keys.prefixes().size(); ++code) {
    const Values values = codec_.DecodePrefix(keys.prefixes().At(code));
    for (size_t i = 0; i < values.size(); ++i) columns_[i].Add(values[i]);
  }
  if (!codec_.has_last() || keys.rows() == 0) return;
  Column& last = columns_.back();
  std::vector<std::optional<int64_t>> recent(1 << 12);
  constexpr uint32_t kSliceRows = 1 << 16;
  for (uint32_t first = 0; first < keys.rows() && !last.is_full(); first += kSliceRows) {
    const EncodedKeys slice = keys.Export(first, std::min(kSliceRows, keys.rows() - first));
    for (const int64_t value : ValuesOf<int64_t>(*slice.last)) {
      // The set is slow to say that it has a value, and few times may fill many rows.
      if (std::exchange(recent[MixBits(0, value) >> 52], value) != value) last.Add(value);
    }
  }
  last.Add(keys.min_last());
  last.Add(keys.max_last());
}

Predicate KeyBounds::ToPredicate() const {
  using Op = Predicate::Op;
  Predicate all{Op::kAnd};
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Field& field = codec_.fields()[i];
    const Column& column = columns_[i];
    if (field.type.is_floating()) continue;  // A NaN key meets a NaN, which no bound covers.
    if (column.is_full()) {
      all.children.push_back(Predicate::On(field, Op::kGreaterEqual, {column.min}));
      all.children.push_back(Predicate::On(field, Op::kLessEqual, {column.max}));
    } else {
      all.children.push_back(
          Predicate::On(field, Op::kIn, {column.distinct.begin(), column.distinct.end()}));
    }
  }
  return all;
}

}  // namespace intarsia
