// Partition transforms.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "iceberg/value.h"

namespace intarsia {

class Transform {
 public:
  enum class Kind : uint8_t {
    kIdentity,
    kBucket,
    kTruncate,
    kYear,
    kMonth,
    kDay,
    kHour,
    kVoid,
    kUnknown
  };

  // From the specification's spelling, such as "bucket[16]". Any other is kUnknown.
  explicit Transform(std::string name = "identity");

  Kind kind() const { return kind_; }
  const std::string& name() const { return name_; }
  int64_t argument() const { return argument_; }

  bool Accepts(const Type& source) const;
  Type ResultType(const Type& source) const;
  Value Apply(const Value& value, const Type& source) const;
  ArrayPtr Apply(const ArrayPtr& array, const Type& source) const;

  // Bounds on the source values whose results lie in [lower, upper]; null where there is none.
  std::pair<Value, Value> SourceBounds(const Value& lower, const Value& upper,
                                       const Type& source) const;

  // A result as it appears in a folder name, before escaping.
  std::string Describe(const Value& result, const Type& source) const;

 private:
  bool is_temporal() const { return kind_ >= Kind::kYear && kind_ <= Kind::kHour; }
  int64_t ApplyTemporal(int64_t value, const Type& source) const;
  Int128 StartNanos(int64_t result) const;

  std::string name_;
  Kind kind_ = Kind::kUnknown;
  int64_t argument_ = 0;
};

// The hash behind bucket[N].
int32_t BucketHash(const Value& value, const Type& type);

}  // namespace intarsia
