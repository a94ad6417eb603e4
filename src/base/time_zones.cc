#include "base/time_zones.h"

#include <arrow/vendored/datetime.h>

#include <chrono>
#include <map>
#include "base/fork_safe.h"
#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

namespace date = arrow_vendored::date;

int64_t SecondsOf(date::sys_seconds time) { return time.time_since_epoch().count(); }

int64_t FirstOfMarch(int64_t year) { return FirstDayOfMonth(((year - 1970) * 12) + 2); }

// Zone files list changes up to 2037 and then give a rule, which the library does not read.
bool HasYearlyRule(const TimeZone& zone) {
  const auto last = zone.get_info(date::sys_days(date::year(9999) / 1 / 1)).begin;
  return date::year_month_day(date::floor<date::days>(last)).year() == date::year(2037);
}

// Rules name weekdays from March on, so they fall alike in years whose Marches begin alike. This is
// how far the year lies after such a year that the zone files list.
int64_t SecondsAfterItsLike(int64_t year) {
  int64_t like = std::min<int64_t>(year, 2037);
  while ((FirstOfMarch(year) - FirstOfMarch(like)) % 7 != 0) --like;
  return (FirstOfMarch(year) - FirstOfMarch(like)) * kSecondsPerDay;
}

// Those of the years [first, end), which are like the years that lie `shift` seconds earlier.
void AddChanges(const TimeZone& zone, int64_t first, int64_t end, int64_t shift,
                std::vector<OffsetChange>& changes) {
  for (int64_t at = FirstOfMarch(first) * kSecondsPerDay;
       at < FirstOfMarch(end) * kSecondsPerDay;) {
    const auto info = zone.get_info(date::sys_seconds(std::chrono::seconds(at - shift)));
    if (changes.empty() || changes.back().offset_seconds != info.offset.count())
      changes.push_back({at, info.offset.count()});
    at = SecondsOf(info.end) + shift;
  }
}

}  // namespace

const TimeZone* FindZone(const std::string& name) {
  try {
    return name == "UTC" ? nullptr : date::locate_zone(name);
  } catch (const std::runtime_error&) {
    throw InputError(
        Cat("'", name, "' is not a time zone. Use an IANA name, such as Europe/Paris."));
  }
}

LocalTime LookUpLocalTime(const TimeZone& zone, int64_t local_seconds) {
  const int64_t year =
      1970 + FloorDiv<int64_t>(MonthOfDay(FloorDiv(local_seconds, kSecondsPerDay)) - 2, 12);
  const int64_t shift = year > 2037 && HasYearlyRule(zone) ? SecondsAfterItsLike(year) : 0;

  const date::local_info info =
      zone.get_info(date::local_seconds(std::chrono::seconds(local_seconds - shift)));
  const int64_t end = SecondsOf(info.first.end) + shift;
  LocalTime time{.first_offset = info.first.offset.count(),
                 .second_offset = info.second.offset.count()};
  time.earliest_instant = local_seconds - time.first_offset;
  if (info.result == date::local_info::unique) {
    constexpr int64_t kMargin = 2 * kSecondsPerDay;
    time.steady_begin = std::max(SecondsOf(info.first.begin) + shift + kMargin,
                                 FirstOfMarch(year) * kSecondsPerDay);
    time.steady_end = std::min(end - kMargin, FirstOfMarch(year + 1) * kSecondsPerDay);
  } else if (info.result == date::local_info::ambiguous) {
    time.kind = LocalTime::Kind::kRepeated;
  } else {
    time.kind = LocalTime::Kind::kSkipped;
    time.earliest_instant = end;
  }
  return time;
}

const std::vector<OffsetChange>& OffsetChanges(const TimeZone& zone) {
  static auto& known = *new std::map<const TimeZone*, std::vector<OffsetChange>>;
  std::unique_lock lock(ForkSafeMutex());
  if (known.contains(&zone)) return known[&zone];
  lock.unlock();
  std::vector<OffsetChange> changes;
  const int64_t first_by_rule = HasYearlyRule(zone) ? 2038 : 10'000;
  AddChanges(zone, 1, first_by_rule, 0, changes);
  for (int64_t year = first_by_rule; year < 10'000; ++year)
    AddChanges(zone, year, year + 1, SecondsAfterItsLike(year), changes);
  lock.lock();
  return known.try_emplace(&zone, std::move(changes)).first->second;
}

std::vector<int64_t> SkippedDays(const TimeZone& zone) {
  std::vector<OffsetChange> changes;
  AddChanges(zone, 1, 2038, 0, changes);
  std::vector<int64_t> days;
  for (size_t i = 1; i < changes.size(); ++i) {
    const int64_t at = changes[i].at_seconds;
    const int64_t next_day = FloorDiv(at - 1 + changes[i - 1].offset_seconds, kSecondsPerDay) + 1;
    if (next_day < FloorDiv(at + changes[i].offset_seconds, kSecondsPerDay))
      days.push_back(next_day);
  }
  return days;
}

Int128 EarliestInstant(const TimeZone* zone, Int128 local_nanos) {
  const auto seconds = FloorDiv<Int128>(local_nanos, kNanosPerSecond);
  // The zone database covers the years that <chrono> does.
  constexpr int64_t kReach = 10'000'000 * kSecondsPerDay;
  if (zone == nullptr || seconds <= -kReach || seconds >= kReach) return local_nanos;
  const LocalTime time = LookUpLocalTime(*zone, static_cast<int64_t>(seconds));
  const Int128 fraction =
      time.kind == LocalTime::Kind::kSkipped ? 0 : local_nanos - (seconds * kNanosPerSecond);
  return (Int128{time.earliest_instant} * kNanosPerSecond) + fraction;
}

}  // namespace intarsia
