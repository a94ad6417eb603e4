// What a resampling computes for each bucket, and its text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "iceberg/types.h"

namespace intarsia {

enum class Reduction : uint8_t {
  kCount,
  kSum,
  kMean,
  kMin,
  kMax,
  kStd,
  kFirst,
  kLast,
  kTimeWeightedMean,
  kIncrease
};

struct Aggregate {
  Reduction function;
  std::optional<Field> input;  // None for a count of rows.
  Field result;

  // Whether a bucket's result rests on the value before the bucket.
  bool looks_back() const {
    return function == Reduction::kTimeWeightedMean || function == Reduction::kIncrease;
  }
};

// `text` is as in "max(price)" or "count()". Throws QueryError, or SchemaMismatchError for an
// unknown column.
Aggregate ParseAggregate(const std::string& name, std::string_view text, const Schema& schema);

}  // namespace intarsia
