#include "iceberg/predicate.h"

#include <algorithm>

namespace intarsia {
namespace {

using Op = Predicate::Op;

// The truth values that some row may give. Keeping all three makes NOT exact, and lets one
// evaluation say both "no row matches" and "every row does".
struct Outcomes {
  bool yes;
  bool no;
  bool null;
};

Outcomes Negate(Outcomes a) { return {a.no, a.yes, a.null}; }

Outcomes Both(Outcomes a, Outcomes b) {
  return {a.yes && b.yes, a.no || b.no, (a.null && (b.yes || b.null)) || (b.null && a.yes)};
}

// Whether some value in the range may pass the test, and whether some may fail it.
std::pair<bool, bool> TestValues(const Predicate& leaf, const ColumnRange& range) {
  const Value& lower = range.lower;
  const Value& upper = range.upper;
  const bool no_lower = IsNull(lower);
  const bool no_upper = IsNull(upper);
  if (leaf.op == Op::kIn) {
    auto it = no_lower ? leaf.values.begin() : std::ranges::lower_bound(leaf.values, lower);
    const auto end = no_upper ? leaf.values.end() : std::ranges::upper_bound(leaf.values, upper);
    while (it < end && !range.MayEqual(*it)) ++it;
    return {it < end, it >= end || no_lower || lower != upper};
  }
  const Value& value = leaf.values.at(0);
  if (leaf.op == Op::kStartsWith) {
    const auto& prefix = std::get<std::string>(value);
    const auto compare = [&](const Value& bound) {
      return std::get<std::string>(bound).compare(0, prefix.size(), prefix);
    };
    const int from = no_lower ? -1 : compare(lower);
    const int to = no_upper ? 1 : compare(upper);
    return {from <= 0 && to >= 0, from != 0 || to != 0};
  }
  // `x <= v` and `x > v` cut the values in the same place, as do `x < v` and `x >= v`.
  const bool equal_is_below = leaf.op == Op::kLessEqual || leaf.op == Op::kGreater;
  const bool may_be_below = no_lower || (equal_is_below ? lower <= value : lower < value);
  const bool may_be_above = no_upper || (equal_is_below ? upper > value : upper >= value);
  if (leaf.op == Op::kLess || leaf.op == Op::kLessEqual) return {may_be_below, may_be_above};
  return {may_be_above, may_be_below};
}

Outcomes Evaluate(const Predicate& predicate, const RangeLookup& ranges) {
  switch (predicate.op) {
    case Op::kTrue:
    case Op::kFalse:
    case Op::kNull:
      return {predicate.op == Op::kTrue, predicate.op == Op::kFalse, predicate.op == Op::kNull};
    case Op::kOpaque:
      return {true, true, true};
    case Op::kNot:
      return Negate(Evaluate(predicate.children.at(0), ranges));
    case Op::kAnd:
    case Op::kOr: {
      const auto flip = [&](Outcomes a) { return predicate.op == Op::kOr ? Negate(a) : a; };
      Outcomes all{true, false, false};
      for (const Predicate& child : predicate.children)
        all = Both(all, flip(Evaluate(child, ranges)));
      return flip(all);
    }
    default:
      break;
  }
  const ColumnRange range = ranges(predicate.field_id, predicate.type);
  const bool nan = range.may_be_nan && predicate.type.is_floating();
  if (predicate.op == Op::kIsNull) return {range.may_be_null, range.may_be_value || nan, false};
  if (predicate.op == Op::kIsNan) return {nan, range.may_be_value, range.may_be_null};
  const auto [pass, fail] = TestValues(predicate, range);
  return {range.may_be_value && pass, (range.may_be_value && fail) || nan, range.may_be_null};
}

Value DecodeBound(const std::optional<std::string>& bytes, const Type& type) {
  return bytes ? DecodeValue(*bytes, type) : Value();
}

// A NaN bound means that its writer compared wrongly, so the other one is worthless too.
void DistrustBadBounds(ColumnRange& range) {
  const bool inverted = !IsNull(range.upper) && range.upper < range.lower;
  if (IsNan(range.lower) || IsNan(range.upper) || inverted) range.lower = range.upper = Value();
}

// What the partition values in `results` say about their source column.
ColumnRange SourceRange(const PartitionField& field, ColumnRange results, const Type& type) {
  // The last case is a scan of an older schema, in which a timestamp was still a date.
  if (!field.transform.Accepts(type) || field.transform.kind() == Transform::Kind::kVoid ||
      type.is_timestamp() != field.source_type.is_timestamp()) {
    return {};
  }
  ColumnRange range{results.may_be_null, results.may_be_nan, results.may_be_value};
  DistrustBadBounds(results);
  std::tie(range.lower, range.upper) =
      field.transform.SourceBounds(results.lower, results.upper, type);
  if (field.transform.kind() == Transform::Kind::kBucket) {
    range.tests.emplace_back([transform = field.transform, type, results](const Value& value) {
      return results.MayEqual(transform.Apply(value, type));
    });
  }
  return range;
}

}  // namespace

void ColumnRange::Narrow(const ColumnRange& other) {
  may_be_null = may_be_null && other.may_be_null;
  may_be_nan = may_be_nan && other.may_be_nan;
  may_be_value = may_be_value && other.may_be_value;
  if (!IsNull(other.lower) && (IsNull(lower) || other.lower > lower)) lower = other.lower;
  if (!IsNull(other.upper) && (IsNull(upper) || other.upper < upper)) upper = other.upper;
  tests.insert(tests.end(), other.tests.begin(), other.tests.end());
}

void ColumnRange::Widen(const ColumnRange& other) {
  may_be_null = may_be_null || other.may_be_null;
  may_be_nan = may_be_nan || other.may_be_nan;
  if (!other.may_be_value) return;
  if (!may_be_value || IsNull(other.lower) || (!IsNull(lower) && other.lower < lower))
    lower = other.lower;
  if (!may_be_value || IsNull(other.upper) || (!IsNull(upper) && other.upper > upper))
    upper = other.upper;
  may_be_value = true;
  tests.clear();
}

bool ColumnRange::MayEqual(const Value& value) const {
  return may_be_value && (IsNull(lower) || lower <= value) && (IsNull(upper) || value <= upper) &&
         std::ranges::all_of(tests, [&](const auto& test) { return test(value); });
}

ColumnRange RangeFromMetrics(const ColumnMetrics& metrics, const Type& type) {
  const int64_t not_values =
      std::max<int64_t>(0, metrics.null_count) + std::max<int64_t>(0, metrics.nan_count);
  const bool counted = metrics.value_count >= 0;
  ColumnRange range{
      metrics.null_count != 0,
      metrics.nan_count != 0 && !(counted && metrics.null_count == metrics.value_count),
      !counted || metrics.value_count > not_values, DecodeBound(metrics.lower, type),
      DecodeBound(metrics.upper, type)};
  DistrustBadBounds(range);
  return range;
}

ColumnRange RangeOfFile(const DataFile& file, const PartitionSpec& spec, int field_id,
                        const Type& type) {
  const ColumnMetrics* metrics = file.FindMetrics(field_id);
  ColumnRange range = metrics != nullptr ? RangeFromMetrics(*metrics, type) : ColumnRange();
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    if (spec.fields[i].source_id != field_id) continue;
    const Value& value = file.partition.at(i);
    const ColumnRange exact{IsNull(value), IsNan(value), !IsNull(value) && !IsNan(value), value,
                            value};
    range.Narrow(SourceRange(spec.fields[i], exact, type));
  }
  return range;
}

ColumnRange RangeOfManifest(const ManifestFile& manifest, const PartitionSpec& spec, int field_id,
                            const Type& type) {
  ColumnRange range;
  if (const auto& bounds = manifest.index_bounds;
      bounds && bounds->field_id == field_id && type.is_integral()) {
    range.lower = DecodeValue(bounds->lower, type);
    range.upper = DecodeValue(bounds->upper, type);
  }
  if (manifest.partitions.size() != spec.fields.size()) return range;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    if (spec.fields[i].source_id != field_id) continue;
    const PartitionSummary& summary = manifest.partitions[i];
    const Type result = spec.fields[i].type();
    const ColumnRange results{summary.contains_null, summary.contains_nan.value_or(true), true,
                              DecodeBound(summary.lower, result),
                              DecodeBound(summary.upper, result)};
    range.Narrow(SourceRange(spec.fields[i], results, type));
  }
  return range;
}

Predicate Predicate::On(const Field& field, Op op, Values values) {
  std::ranges::sort(values, std::less());
  return {op, {}, field.id, field.type, std::move(values)};
}

bool Predicate::MayMatch(const RangeLookup& ranges) const { return Evaluate(*this, ranges).yes; }

bool Predicate::MatchesAll(const RangeLookup& ranges) const {
  const Outcomes outcomes = Evaluate(*this, ranges);
  return !outcomes.no && !outcomes.null;
}

}  // namespace intarsia
