#include "input/local_times.h"

#include "input/unreadable.h"

namespace intarsia::input {

LocalTimes::LocalTimes(const ReadFileOptions& options)
    : zone_name_(options.timezone.value_or("")), repeated_hour_(options.repeated_hour) {
  if (options.timezone) zone_ = FindZone(zone_name_);
}

Int128 LocalTimes::ToUtc(Int128 local, const std::function<std::string()>& series) {
  if (zone_name_.empty()) {
    throw BadCell{Cat("which has no UTC offset, but the column's times have a zone. Set ",
                      Option("timezone"), " to the zone it is in, such as UTC or Europe/Paris")};
  }
  if (zone_ == nullptr) return local;
  previous_ = local - (Int128{OffsetSeconds(local, series)} * kNanosPerSecond);
  return *previous_;
}

int64_t LocalTimes::OffsetSeconds(Int128 local, const std::function<std::string()>& series) {
  const auto local_seconds = static_cast<int64_t>(FloorDiv<Int128>(local, kNanosPerSecond));
  if (local_seconds >= last_.steady_begin && local_seconds < last_.steady_end)
    return last_.first_offset;
  last_ = LookUpLocalTime(*zone_, local_seconds);
  const int64_t first = last_.first_offset;
  if (last_.kind == LocalTime::Kind::kUnique) return first;
  if (last_.kind == LocalTime::Kind::kSkipped) {
    throw BadCell{Cat("which the clocks in ", zone_name_, " skipped. If the source keeps one ",
                      "offset all year, set ", Option("timezone"),
                      " to that: Etc/GMT-1 is an hour ahead of UTC")};
  }
  const int64_t second = last_.second_offset;
  if (repeated_hour_ == RepeatedHour::kFirst) return first;
  if (repeated_hour_ == RepeatedHour::kSecond) return second;
  if (repeated_hour_ == RepeatedHour::kRefuse) {
    throw BadCell{Cat("which the clocks in ", zone_name_, " showed twice. Set ",
                      Option("repeated_hour"),
                      " to first, to second, or to in-order if the rows are sorted")};
  }
  return OffsetInOrder(local, series());
}

int64_t LocalTimes::OffsetInOrder(Int128 local, const std::string& series) {
  for (const int64_t offset : {last_.first_offset, last_.second_offset}) {
    const Int128 instant = local - (Int128{offset} * kNanosPerSecond);
    if (previous_ && instant < *previous_) continue;
    if (instant != previous_) series_at_previous_.clear();
    if (series_at_previous_.insert(series).second) return offset;
  }
  throw BadCell{
      Cat("which the clocks in ", zone_name_, " showed twice, and neither is after the ",
          "row above. For in-order, sort the rows by time, and give the columns that tell ",
          "the series apart as ", Option("keys"))};
}

}  // namespace intarsia::input
