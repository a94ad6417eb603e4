#include "input/source_file.h"

namespace intarsia {
namespace {

bool IsNaiveTimestamp(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

}  // namespace

ArrowType CommonType(const ArrowType& a, const ArrowType& b) {
  if (a->id() == arrow::Type::DATE32 && IsNaiveTimestamp(*b)) return b;
  if (b->id() == arrow::Type::DATE32 && IsNaiveTimestamp(*a)) return a;
  const auto merged =
      arrow::field("", a)->MergeWith(arrow::field("", b), arrow::Field::MergeOptions::Permissive());
  return merged.ok() ? (*merged)->type() : nullptr;
}

}  // namespace intarsia
