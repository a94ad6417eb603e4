// Deciding what a filter can yield for rows that are known only by their statistics.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "iceberg/layout.h"
#include "iceberg/manifest.h"
#include "iceberg/value.h"

namespace intarsia {

// What a column may hold in some set of rows. The default knows nothing.
struct ColumnRange {
  bool may_be_null = true;
  bool may_be_nan = true;
  bool may_be_value = true;  // Anything else.
  Value lower;               // Null for no bound.
  Value upper;
  std::vector<std::function<bool(const Value&)>> tests;  // Every value passes all of them.

  // Adds other knowledge of the same rows.
  void Narrow(const ColumnRange& other);
  // Adds other rows.
  void Widen(const ColumnRange& other);
  bool MayEqual(const Value& value) const;
};

ColumnRange RangeFromMetrics(const ColumnMetrics& metrics, const Type& type);
// From the file's metrics and its partition.
ColumnRange RangeOfFile(const DataFile& file, const PartitionSpec& spec, int field_id,
                        const Type& type);
ColumnRange RangeOfManifest(const ManifestFile& manifest, const PartitionSpec& spec, int field_id,
                            const Type& type);

using RangeLookup = std::function<ColumnRange(int field_id, const Type& type)>;

// A filter as far as pruning understands it, with SQL's three truth values.
struct Predicate {
  enum class Op : uint8_t {
    kTrue,
    kFalse,
    kNull,
    kOpaque,  // May be anything.
    kAnd,
    kOr,
    kNot,
    kIsNull,
    kIsNan,
    kLess,
    kLessEqual,
    kGreater,
    kGreaterEqual,
    kIn,  // Null for a null, like the comparisons.
    kStartsWith
  };

  Op op = Op::kTrue;
  std::vector<Predicate> children;
  int field_id = 0;
  Type type;
  Values values;  // Never null or NaN; ascending for kIn.

  static Predicate On(const Field& field, Op op, Values values = {});

  bool MayMatch(const RangeLookup& ranges) const;
  bool MatchesAll(const RangeLookup& ranges) const;
};

}  // namespace intarsia
