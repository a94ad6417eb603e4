#include "base/calendar.h"

#include <array>
#include <chrono>
#include <cstdio>

#include "base/text.h"
#include "intarsia/errors.h"
#include "intarsia/options.h"

namespace intarsia {
namespace {

namespace chrono = std::chrono;

// The calendar repeats every 400 years, which lets <chrono> serve beyond its 16-bit years.
constexpr int64_t kDaysPerEra = 146'097;
constexpr int64_t kMonthsPerEra = 4'800;

std::string Padded(int64_t value, size_t width) {
  const std::string digits = std::to_string(value < 0 ? -value : value);
  return Cat(value < 0 ? "-" : "", std::string(width - std::min(width, digits.size()), '0'),
             digits);
}

}  // namespace

int64_t MonthOfDay(int64_t day) {
  const int64_t era = FloorDiv(day, kDaysPerEra);
  const chrono::year_month_day date{chrono::sys_days(chrono::days(day - (era * kDaysPerEra)))};
  return (era * kMonthsPerEra) + ((static_cast<int>(date.year()) - 1970) * int64_t{12}) +
         static_cast<unsigned>(date.month()) - 1;
}

int64_t FirstDayOfMonth(int64_t month) {
  const int64_t era = FloorDiv(month, kMonthsPerEra);
  const auto first = chrono::year(1970) / 1 / 1 + chrono::months(month - (era * kMonthsPerEra));
  return (era * kDaysPerEra) + chrono::sys_days(first).time_since_epoch().count();
}

std::string FormatDate(int64_t day) {
  const int64_t month = MonthOfDay(day);
  const auto year = FloorDiv<int64_t>(month, 12);
  return Cat(Padded(1970 + year, 4), "-", Padded(month - (year * 12) + 1, 2), "-",
             Padded(day - FirstDayOfMonth(month) + 1, 2));
}

std::string FormatTimeOfDay(int64_t nanos) {
  const int64_t seconds = nanos / kNanosPerSecond;
  const int64_t fraction = nanos % kNanosPerSecond;
  std::string text = Cat(Padded(seconds / 3600, 2), ":", Padded(seconds / 60 % 60, 2), ":",
                         Padded(seconds % 60, 2));
  if (fraction == 0) return text;
  return Cat(text, ".", fraction % 1000 == 0 ? Padded(fraction / 1000, 6) : Padded(fraction, 9));
}

std::string FormatTimestamp(Int128 nanos) {
  const auto day = FloorDiv<Int128>(nanos, kNanosPerDay);
  return Cat(FormatDate(static_cast<int64_t>(day)), " ",
             FormatTimeOfDay(static_cast<int64_t>(nanos - (day * kNanosPerDay))));
}

Duration ParseDuration(std::string_view text) {
  struct Unit {
    std::string_view names;
    Duration one;
  };
  static constexpr std::array<Unit, 10> kUnits = {{
      {" ns nanosecond nanoseconds ", {1}},
      {" us microsecond microseconds ", {1'000}},
      {" ms millisecond milliseconds ", {1'000'000}},
      {" s sec secs second seconds ", {kNanosPerSecond}},
      {" m min mins minute minutes ", {60 * kNanosPerSecond}},
      {" h hr hrs hour hours ", {3600 * kNanosPerSecond}},
      {" d day days ", {0, 1}},
      {" w week weeks ", {0, 7}},
      {" mo month months ", {0, 0, 1}},
      {" y year years ", {0, 0, 12}},
  }};
  const std::string_view trimmed = Trim(text);
  const size_t digits = std::min(trimmed.size(), trimmed.find_first_not_of("0123456789"));
  const int64_t count = ParseInteger(trimmed.substr(0, digits)).value_or(0);
  const std::string_view name = Trim(trimmed.substr(digits));
  // "1M" is a month to some and a minute to others.
  const bool usable = count > 0 && name != "M" && name.find(' ') == std::string_view::npos;
  for (const auto& [names, one] : kUnits) {
    if (!usable || names.find(Cat(" ", AsciiLower(name), " ")) == std::string_view::npos) continue;
    const Int128 days = Int128{count} * (one.days + (31 * one.months));
    if ((Int128{count} * one.nanos) + (days * kNanosPerDay) > INT64_MAX) {
      throw InputError(Cat("The duration '", text, "' is too long: the limit is about 290 years."));
    }
    return {count * one.nanos, count * one.days, count * one.months};
  }
  throw InputError(Cat("'", text, "' is not a duration. Write a positive whole number and a unit, ",
                       "such as 100ms, 30s, 15m, 1h, 2d, 1w or 1mo."));
}

int64_t ParseDurationMicros(std::string_view text) {
  // No bucket is empty, but an age can be nothing.
  const std::string_view trimmed = Trim(text);
  if (trimmed.starts_with('0') && trimmed.find_first_of("123456789") == std::string_view::npos) {
    ParseDuration(Cat("1", trimmed.substr(1)));
    return 0;
  }
  const Duration duration = ParseDuration(text);
  if (duration.months > 0) {
    throw InputError(Cat("'", text, "' has no fixed length. Give it in days, such as 30d."));
  }
  return (duration.nanos + (duration.days * kNanosPerDay)) / 1000;
}

}  // namespace intarsia
