#include "keys/buckets.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {

Buckets::Buckets(const IndexSpec& spec, const Type& type, BucketRule rule)
    : is_time_(type.id == TypeId::kDate || type.is_timestamp()), unit_nanos_(type.unit_nanos()) {
  if (spec.timezone && !is_time_) throw InputError("timezone applies only to an index of times.");
  if (spec.timezone) zone_ = FindZone(*spec.timezone);
  if (!type.is_zoned()) zone_ = nullptr;  // Such values are already local.
  if (!spec.index_granularity) return;
  const std::string& text = *spec.index_granularity;
  if (!is_time_) {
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
  step_ = (duration.nanos + (duration.days * kNanosPerDay)) / unit_nanos_;
  // The epoch was a Thursday.
  if (rule == BucketRule::kClock && duration.days > 0 && duration.days % 7 == 0) lead_days_ = 3;
  days_ = zone_ != nullptr || lead_days_ > 0 ? duration.days : 0;
  if (rule == BucketRule::kClock && zone_ != nullptr && !is_calendar())
    clock_ = ClockSteps::Of(*zone_, step_, unit_nanos_);
  if (rule == BucketRule::kClock && days_ == 1) skipped_days_ = SkippedDays(*zone_);
}

std::string Buckets::signature() const {
  if (!skipped_days_.empty()) return Cat("skips-", skipped_days_.size());
  return clock_ ? Cat(clock_->fingerprint()) : lead_days_ > 0 ? "monday" : "";
}

int64_t Buckets::StartOf(Int128 number) const {
  if (!is_calendar()) return Saturate(clock_ ? clock_->StartOf(number) : number * step_);
  auto bucket = static_cast<int64_t>(number);
  bucket -= std::ranges::count_if(skipped_days_, [](int64_t day) { return day < 0; });
  for (const int64_t skipped : skipped_days_) bucket += skipped <= bucket ? 1 : 0;
  const int64_t day =
      months_ > 0 ? FirstDayOfMonth(bucket * months_) : (bucket * days_) - lead_days_;
  return FromLocal(Saturate(Int128{day} * kNanosPerDay / unit_nanos_));
}

int64_t Buckets::NumberOf(int64_t value) const {
  if (!is_calendar()) return clock_ ? clock_->NumberOf(value) : FloorDiv(value, step_);
  // The bucket in UTC is at most two off.
  const int64_t day = FloorDiv(value, kNanosPerDay / unit_nanos_);
  int64_t bucket = months_ > 0 ? FloorDiv(MonthOfDay(day), months_) : FloorDiv(day, days_);
  while (StartOf(bucket) > value) --bucket;
  for (int64_t next = StartOf(bucket + 1); next <= value && next < INT64_MAX;)
    next = StartOf(++bucket + 1);
  return bucket;
}

std::pair<int64_t, int64_t> Buckets::Around(int64_t value) const {
  const Int128 number = NumberOf(value);
  if (clock_) return {StartOf(number), Saturate(clock_->StartOf(number + 1) - 1)};
  if (!is_calendar()) return {StartOf(number), Saturate(((number + 1) * step_) - 1)};
  const int64_t next = StartOf(number + 1);
  return {StartOf(number), next == INT64_MAX ? next : next - 1};
}

int64_t Buckets::FromLocal(int64_t value) const {
  if (zone_ == nullptr || value == INT64_MAX || value == INT64_MIN) return value;
  return Saturate(EarliestInstant(zone_, Int128{value} * unit_nanos_) / unit_nanos_);
}

bool Buckets::NestsIn(const Buckets& other) const {
  if (months_ > 0) return other.months_ > 0 && other.months_ % months_ == 0;
  if (days_ > 0 && other.days_ > 0)
    return other.days_ % days_ == 0 && (other.lead_days_ - lead_days_) % days_ == 0;
  if (days_ > 0) return other.months_ > 0 && days_ == 1;
  // The start of a bucket on a zone's clock can lie anywhere in one that counts from UTC's.
  if (!clock_ && (other.clock_ || (other.is_calendar() && other.zone_ != nullptr))) return false;
  if (other.is_calendar()) return (kNanosPerDay / unit_nanos_) % step_ == 0;
  return other.step_ % step_ == 0 && (!clock_ || other.clock_);
}

int64_t Buckets::CountIn(const std::string& length) const {
  const auto rounded_up = [](int64_t amount, int64_t each) { return ((amount - 1) / each) + 1; };
  const auto number = ParseInteger(Trim(length));
  if (number > 0) return is_time_ ? *number : rounded_up(*number, step_);
  if (number || !is_time_)
    throw InputError(Cat("The length must be a whole number above 0, not '", length, "'."));
  const Duration duration = ParseDuration(length);
  if ((duration.months > 0) != (months_ > 0)) {
    throw InputError(
        Cat("The length '", length, "' must be in months if the buckets are, and only then."));
  }
  if (months_ > 0) return rounded_up(duration.months, months_);
  return rounded_up(duration.nanos + (duration.days * kNanosPerDay), step_ * unit_nanos_);
}

ArrayPtr Buckets::Starts(const ArrayPtr& index) const {
  if (step_ == 1 && !is_calendar()) return index;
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
