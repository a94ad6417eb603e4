#include "parquet/statistics.h"

#include <arrow/api.h>

#include <cmath>

#include "base/status.h"
#include "iceberg/metrics.h"
#include "parquet/format.h"

namespace intarsia {
namespace {

bool HasTimeUnit(const ThriftStruct& element, const Type& type) {
  const bool is_time = type.id == TypeId::kTime;
  const bool nanos = type.unit_nanos() == 1;
  const ThriftStruct annotation = element.Struct(pq::element::kLogicalType);
  const ThriftStruct time =
      annotation.Struct(is_time ? pq::logical::kTime : pq::logical::kTimestamp);
  if (time.Struct(pq::logical::kUnit).Has(nanos ? pq::logical::kNanos : pq::logical::kMicros))
    return true;
  return !nanos && element.Integer(pq::element::kConvertedType) ==
                       (is_time ? pq::converted::kTimeMicros : pq::converted::kTimestampMicros);
}

// Whether the leaf's minimum and maximum are values of the type as they stand.
bool BoundsFit(const ThriftStruct& element, const Type& type) {
  const int64_t physical = element.Integer(pq::element::kType).value_or(-1);
  const int64_t converted = element.Integer(pq::element::kConvertedType).value_or(-1);
  if (type.id == TypeId::kDecimal || converted == pq::converted::kDecimal) {
    return type.id == TypeId::kDecimal && converted == pq::converted::kDecimal &&
           element.Integer(pq::element::kScale) == type.scale;
  }
  if (type.id == TypeId::kBoolean) return physical == pq::physical::kBoolean;
  if (type.is_bytes())
    return physical == pq::physical::kByteArray || physical == pq::physical::kFixed;
  if (type.is_floating())
    return physical == pq::physical::kFloat || physical == pq::physical::kDouble;
  if (converted == pq::converted::kDate) return type.id == TypeId::kDate || type.is_timestamp();
  if (type.id == TypeId::kTime || type.is_timestamp()) return HasTimeUnit(element, type);
  const bool is_unsigned =
      converted >= pq::converted::kUint8 && converted <= pq::converted::kUint64;
  return !is_unsigned && (physical == pq::physical::kInt32 ||
                          (physical == pq::physical::kInt64 && type.id == TypeId::kLong));
}

Value DecodeStatistic(std::optional<std::string_view> bytes, int64_t physical, const Type& type) {
  if (!bytes) return {};
  const bool is_integer = physical == pq::physical::kInt32 || physical == pq::physical::kInt64;
  if (type.id != TypeId::kDecimal || !is_integer) return DecodeValue(*bytes, type);
  const Value unscaled = DecodeValue(*bytes, Type{TypeId::kLong});
  return IsNull(unscaled) ? Value() : Value(Int128{std::get<int64_t>(unscaled)});
}

void SetBounds(ColumnMetrics& metrics, const Value& min, const Value& max, const Type& type) {
  if (IsNull(min) || IsNull(max) || IsNan(min) || IsNan(max) || max < min) return;
  metrics.lower = EncodeValue(min == Value(0.0) ? Value(-0.0) : min, type);
  metrics.upper = EncodeValue(max == Value(0.0) ? Value(0.0) : max, type);
}

template <typename T>
int64_t CountNans(const arrow::Array& array) {
  const auto values = ValuesOf<T>(array);
  int64_t count = 0;
  for (int64_t row = 0; row < array.length(); ++row) {
    if (std::isnan(values[row]) && array.IsValid(row)) ++count;
  }
  return count;
}

// Arrow drops a minimum or maximum of over 4,096 bytes.
void AddLongBounds(ColumnMetrics& metrics, const arrow::LargeBinaryArray& values) {
  std::optional<std::string_view> min;
  std::optional<std::string_view> max;
  for (const auto value : values) {
    if (value && (!min || value < min)) min = value;
    if (value > max) max = value;
  }
  metrics.lower = min;
  metrics.upper = max;
}

void Collect(const ParquetFile& file, size_t group, const Field& field, const ArrayPtr& values,
             bool repeated, std::vector<ColumnMetrics>& out) {
  const Type& type = field.type;
  for (int i = 0; i < std::ssize(type.fields); ++i) {
    const bool in_struct = type.id == TypeId::kStruct;
    const ArrayPtr child =
        values && in_struct
            ? Unwrap(static_cast<const arrow::StructArray&>(*values).GetFlattenedField(i))
            : nullptr;
    Collect(file, group, type.fields[i], child, repeated || !in_struct, out);
  }
  auto metrics = type.is_nested() ? std::nullopt : LeafMetrics(file, group, field.id, type);
  if (!metrics) return;
  if (repeated) metrics = {field.id, metrics->size_bytes};
  if (values) metrics->null_count = values->null_count();
  if (values && type.is_floating() && metrics->nan_count < 0) {
    metrics->nan_count =
        type.id == TypeId::kFloat ? CountNans<float>(*values) : CountNans<double>(*values);
  }
  if (values && !metrics->lower && arrow::is_large_binary_like(values->type_id())) {
    AddLongBounds(*metrics, static_cast<const arrow::LargeBinaryArray&>(*values));
  }
  out.push_back(*std::move(metrics));
}

}  // namespace

std::optional<ColumnMetrics> LeafMetrics(const ParquetFile& file, size_t group, int field_id,
                                         const Type& type) {
  namespace ids = pq::statistics;
  const SchemaNode* leaf = file.FindLeaf(field_id);
  if (leaf == nullptr) return std::nullopt;
  return WhileReading("Parquet file", file.path(), [&] {
    const ThriftStruct chunk = file.ColumnMetadata(group, leaf->first_leaf);
    ColumnMetrics metrics{field_id, ChunkExtent(chunk).length, file.groups()[group].rows};
    if (file.has_defective_writer()) return metrics;
    const ThriftStruct statistics = chunk.Struct(pq::column::kStatistics);
    metrics.null_count = statistics.Integer(ids::kNulls).value_or(kUnknownCount);
    if (type.is_floating())
      metrics.nan_count = statistics.Integer(ids::kNans).value_or(kUnknownCount);

    // The older pair compares bytes as signed, and the newer means nothing without a column order.
    const int64_t physical = leaf->element.Integer(pq::element::kType).value_or(-1);
    const bool is_number = physical < pq::physical::kByteArray && physical != pq::physical::kInt96;
    const bool newer =
        statistics.Has(ids::kMin) && (is_number || !file.ColumnOrder(leaf->first_leaf).empty());
    if ((newer || is_number) && physical != pq::physical::kInt96 &&
        BoundsFit(leaf->element, type)) {
      SetBounds(
          metrics,
          DecodeStatistic(statistics.Binary(newer ? ids::kMin : ids::kSignedMin), physical, type),
          DecodeStatistic(statistics.Binary(newer ? ids::kMax : ids::kSignedMax), physical, type),
          type);
    }
    return metrics;
  });
}

std::vector<ColumnMetrics> ChunkMetrics(const ParquetFile& file, size_t group, const Field& column,
                                        const ArrayPtr& values) {
  std::vector<ColumnMetrics> metrics;
  Collect(file, group, column, values, /*repeated=*/false, metrics);
  return metrics;
}

FileMetrics::FileMetrics(const Fields& columns) {
  VisitFields(columns, [&](const Field& field) {
    if (!field.type.is_nested()) types_.emplace(field.id, field.type);
  });
}

void FileMetrics::Add(const std::vector<ColumnMetrics>& chunks) {
  for (const ColumnMetrics& chunk : chunks) {
    const auto [total, is_new] = totals_.try_emplace(chunk.field_id, chunk);
    if (!is_new) MergeMetrics(total->second, chunk, types_.at(chunk.field_id));
  }
}

std::vector<ColumnMetrics> FileMetrics::Finish() const {
  std::vector<ColumnMetrics> metrics;
  for (const auto& [id, total] : totals_) metrics.push_back(total);
  return metrics;
}

}  // namespace intarsia
