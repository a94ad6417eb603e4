#include "series/label_times.h"

#include <arrow/type.h>

#include <numeric>

#include "base/text.h"
#include "iceberg/convert.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

// In nanoseconds, or for an integer index in its units.
int64_t ParseTolerance(const std::string& text, bool is_time) {
  const auto number = ParseInteger(Trim(text));
  if (number == 0 || (number > 0 && !is_time)) return *number;
  if (!is_time) {
    throw InputError(
        Cat("The tolerance on an integer index is a whole number, 0 or more, not '", text, "'."));
  }
  // It refuses months, and takes a zero with a unit.
  const int64_t micros = ParseDurationMicros(text);
  const bool is_zero = text.find_first_of("123456789") == std::string::npos;
  return (micros * 1000) + (is_zero ? 0 : ParseDuration(text).nanos % 1000);
}

std::optional<int64_t> NanosInUnitOf(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DATE32) return kNanosPerDay;
  if (type.id() == arrow::Type::DATE64) return NanosIn(arrow::TimeUnit::MILLI);
  if (type.id() != arrow::Type::TIMESTAMP) return std::nullopt;
  return NanosIn(static_cast<const arrow::TimestampType&>(type).unit());
}

void RequireComparable(const std::string& name, const arrow::DataType& type, const Field& index,
                       bool is_time) {
  if (type.id() == arrow::Type::NA) return;
  if (type.id() == arrow::Type::DURATION && index.type.is_duration()) return;
  if (is_time ? !NanosInUnitOf(type) : !arrow::is_integer(type.id())) {
    throw SchemaMismatchError(Cat("The column '", name, "' of left has the type ", type.ToString(),
                                  ", and the table's index '", index.name, "' has ",
                                  ToString(index.type), ". Convert it, or name another with ",
                                  Option("on", "..."), "."));
  }
  const bool is_zoned = type.id() == arrow::Type::TIMESTAMP && !IsNaiveTimestamp(type);
  if (is_zoned == index.type.is_zoned()) return;
  throw SchemaMismatchError(
      Cat("The times in the column '", name, "' of left have ", is_zoned ? "a" : "no",
          " time zone, and those of the table's index '", index.name, "' have ",
          is_zoned ? "none. Convert them to the local times that the table holds."
                   : "one. Say which zone they are in, as pyarrow.compute.assume_timezone does."));
}

}  // namespace

LabelTimes::LabelTimes(const arrow::Field& column, const Field& index, const AsofOptions& options)
    : type_(column.type()),
      allows_exact_(options.allow_exact_matches),
      computes_(!options.compute.empty()) {
  if (type_->id() == arrow::Type::DICTIONARY)
    type_ = static_cast<const arrow::DictionaryType&>(*column.type()).value_type();
  const bool is_time = index.type.is_timestamp() || index.type.id == TypeId::kDate;
  RequireComparable(column.name(), *type_, index, is_time);
  if (type_->id() == arrow::Type::DURATION) {
    duration_ = index;
    duration_->name = column.name();
    duration_->required = false;
    type_ = arrow::int64();
  }
  if (options.tolerance) tolerance_ = ParseTolerance(*options.tolerance, is_time);
  if (!is_time) return;
  const int64_t label_nanos = NanosInUnitOf(*type_).value_or(1);
  const int64_t unit =
      std::gcd(std::gcd(label_nanos, index.type.unit_nanos()), tolerance_.value_or(0));
  unit_nanos_ = unit;
  label_step_ = label_nanos / unit;
  index_step_ = index.type.unit_nanos() / unit;
  if (tolerance_) *tolerance_ /= unit;
}

std::optional<int64_t> LabelTimes::max_age() const {
  return tolerance_ ? std::optional(*tolerance_ / index_step_) : std::nullopt;
}

void LabelTimes::Add(const ArrayPtr& times, Bounds& bounds) const {
  const auto rounded_down = [&](Int128 time) {
    return index_step_ == 1 ? time : FloorDiv<Int128>(time, index_step_);
  };
  const auto first_row = static_cast<int64_t>(bounds.latest.size());
  ArrayPtr values =
      duration_ ? ConvertInput(times, *duration_, first_row) : CastArray(times, type_);
  if (type_->byte_width() < 8 && type_->id() != arrow::Type::DATE32)
    values = CastArray(values, arrow::int64());
  const auto add = [&]<typename T>(std::span<const T> numbers) {
    for (int64_t row = 0; row < values->length(); ++row) {
      const Int128 time = Int128{numbers[row]} * label_step_;
      const Int128 latest = rounded_down(allows_exact_ ? time : time - 1);
      const Int128 earliest = tolerance_ ? -rounded_down(*tolerance_ - time) : INT64_MIN;
      if (values->IsNull(row) || latest < INT64_MIN || earliest > INT64_MAX)
        bounds.hopeless.push_back(static_cast<uint32_t>(bounds.latest.size()));
      bounds.latest.push_back(Saturate(latest));
      if (tolerance_) bounds.earliest.push_back(Saturate(earliest));
      if (!computes_) continue;
      const int64_t whole = Saturate(rounded_down(time));
      bounds.exact.emplace_back(
          whole,
          std::max<int64_t>(0, Saturate((time - (Int128{whole} * index_step_)) * unit_nanos_)));
    }
  };
  if (values->type_id() == arrow::Type::DATE32) return add(ValuesOf<int32_t>(*values));
  if (values->type_id() == arrow::Type::UINT64) return add(ValuesOf<uint64_t>(*values));
  add(ValuesOf<int64_t>(*values));
}

}  // namespace intarsia
