#include "keys/buckets.h"

#include <arrow/vendored/datetime.h>

#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

namespace date = arrow_vendored::date;

int64_t Saturate(Int128 value) {
  return static_cast<int64_t>(std::clamp<Int128>(value, INT64_MIN, INT64_MAX));
}

const date::time_zone* FindZone(const std::string& name) {
  try {
    return name == "UTC" ? nullptr : date::locate_zone(name);
  } catch (const std::runtime_error&) {
    throw InputError(
        Cat("'", name, "' is not a time zone. Use an IANA name, such as Europe/Paris."));
  }
}

}  // namespace

Buckets::Buckets(const IndexSpec& spec, const Type& type) : unit_nanos_(type.unit_nanos()) {
  const bool is_time = type.id == TypeId::kDate || type.is_timestamp();
  if (spec.timezone && !is_time) throw InputError("timezone applies only to an index of times.");
  if (spec.timezone) zone_ = FindZone(*spec.timezone);
  if (!type.is_zoned()) zone_ = nullptr;  // Such values are already local.
  if (!spec.index_granularity) return;
  const std::string& text = *spec.index_granularity;
  if (!is_time) {
    step_ = ParseInteger(Trim(text)).value_or(0);
    if (step_ > 0) return;
    throw InputError(
        Cat("The granularity of an integer index is a positive integer, not '", text, "'."));
  }
  const Duration duration = ParseDuration(text);
  if (duration.nanos % unit_nanos_ != 0) {
    throw InputError(Cat("The granularity '", text, "' is not a whole number of ",
                         type.id == TypeId::kDate ? "days" : "microseconds", "."));
  }
  months_ = duration.months;
  days_ = zone_ != nullptr ? duration.days : 0;
  step_ = (duration.nanos + (duration.days * kNanosPerDay)) / unit_nanos_;
}

int64_t Buckets::StartOfCalendarBucket(int64_t bucket) const {
  const int64_t day = months_ > 0 ? FirstDayOfMonth(bucket * months_) : bucket * days_;
  std::chrono::seconds start(day * kSecondsPerDay);
  // The zone database covers the years that <chrono> does.
  if (zone_ != nullptr && std::abs(day) < 10'000'000) {
    start = static_cast<const date::time_zone*>(zone_)
                ->to_sys(date::local_seconds(start), date::choose::earliest)
                .time_since_epoch();
  }
  return Saturate(Int128{start.count()} * kNanosPerSecond / unit_nanos_);
}

std::pair<int64_t, int64_t> Buckets::Around(int64_t value) const {
  if (days_ == 0 && months_ == 0) {
    const Int128 start = Int128{FloorDiv(value, step_)} * step_;
    return {Saturate(start), Saturate(start + step_ - 1)};
  }
  // The bucket in UTC is at most one off.
  const int64_t day = FloorDiv(value, kNanosPerDay / unit_nanos_);
  int64_t bucket = months_ > 0 ? FloorDiv(MonthOfDay(day), months_) : FloorDiv(day, days_);
  while (StartOfCalendarBucket(bucket) > value) --bucket;
  int64_t next = StartOfCalendarBucket(bucket + 1);
  while (next <= value && next < INT64_MAX) next = StartOfCalendarBucket(++bucket + 1);
  return {StartOfCalendarBucket(bucket), next == INT64_MAX ? next : next - 1};
}

ArrayPtr Buckets::Starts(const ArrayPtr& index) const {
  if (step_ == 1 && days_ == 0 && months_ == 0) return index;
  const auto convert = [&]<typename T>(std::span<const T> values) {
    std::vector<T> starts(values.size());
    std::pair<int64_t, int64_t> bucket = {1, 0};
    for (size_t row = 0; row < values.size(); ++row) {
      if (values[row] < bucket.first || values[row] > bucket.second) bucket = Around(values[row]);
      starts[row] = static_cast<T>(std::max<int64_t>(bucket.first, std::numeric_limits<T>::min()));
    }
    return arrow::Buffer::FromVector(std::move(starts));
  };
  auto starts = index->type()->byte_width() == 4 ? convert(ValuesOf<int32_t>(*index))
                                                 : convert(ValuesOf<int64_t>(*index));
  return arrow::MakeArray(arrow::ArrayData::Make(index->type(), index->length(),
                                                 {ValidityOf(*index), std::move(starts)},
                                                 index->null_count()));
}

}  // namespace intarsia
