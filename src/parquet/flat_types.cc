#include "parquet/flat_types.h"

namespace intarsia {
namespace {

ThriftStruct UnionOfOne(int member, const ThriftStruct& value = {}) {
  ThriftStruct chosen;
  chosen.SetStruct(member, value);
  return chosen;
}

ThriftStruct ElementWith(int physical, std::optional<int> converted = std::nullopt,
                         const std::optional<ThriftStruct>& logical = std::nullopt) {
  ThriftStruct element;
  element.SetInteger(pq::element::kType, ThriftType::kI32, physical);
  if (converted) element.SetInteger(pq::element::kConvertedType, ThriftType::kI32, *converted);
  if (logical) element.SetStruct(pq::element::kLogicalType, *logical);
  return element;
}

ThriftStruct TimestampElement(const Type& type) {
  const bool nanos = type.unit_nanos() == 1;
  ThriftStruct timestamp;
  timestamp.SetFlag(pq::logical::kIsZoned, type.is_zoned());
  timestamp.SetStruct(pq::logical::kUnit,
                      UnionOfOne(nanos ? pq::logical::kNanos : pq::logical::kMicros));
  return ElementWith(pq::physical::kInt64,
                     nanos ? std::nullopt : std::optional(pq::converted::kTimestampMicros),
                     UnionOfOne(pq::logical::kTimestamp, timestamp));
}

}  // namespace

std::optional<ThriftStruct> FlatElement(const Type& type) {
  switch (type.id) {
    case TypeId::kInt:
      return ElementWith(pq::physical::kInt32);
    case TypeId::kLong:
      return ElementWith(pq::physical::kInt64);
    case TypeId::kFloat:
      return ElementWith(pq::physical::kFloat);
    case TypeId::kDouble:
      return ElementWith(pq::physical::kDouble);
    case TypeId::kDate:
      return ElementWith(pq::physical::kInt32, pq::converted::kDate,
                         UnionOfOne(pq::logical::kDate));
    case TypeId::kString:
      return ElementWith(pq::physical::kByteArray, pq::converted::kString,
                         UnionOfOne(pq::logical::kString));
    case TypeId::kBinary:
      return ElementWith(pq::physical::kByteArray);
    default:
      return type.is_timestamp() ? std::optional(TimestampElement(type)) : std::nullopt;
  }
}

}  // namespace intarsia
