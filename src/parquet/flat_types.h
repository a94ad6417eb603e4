// The types whose pages we code ourselves: numbers, dates, timestamps, strings and binaries, at the
// top level. They hold nearly all data, and this is two to four times as fast as Arrow's general
// code.
#pragma once

#include <optional>
#include <string_view>
#include "iceberg/types.h"
#include "parquet/format.h"
#include "parquet/thrift.h"

namespace intarsia {

// Its SchemaElement's type and annotations, or nothing if the type is not flat.
std::optional<ThriftStruct> FlatElement(const Type& type);

// Calls visit(T()) with the C++ type of the element's values.
template <typename Visit>
auto VisitFlat(const ThriftStruct& element, Visit&& visit) {
  switch (element.RequiredInteger(pq::element::kType)) {
    case pq::physical::kInt32:
      return visit(int32_t{});
    case pq::physical::kInt64:
      return visit(int64_t{});
    case pq::physical::kFloat:
      return visit(float{});
    case pq::physical::kDouble:
      return visit(double{});
    default:
      return visit(std::string_view());
  }
}

template <typename T>
inline constexpr bool kIsBytes = std::is_same_v<T, std::string_view>;

}  // namespace intarsia
