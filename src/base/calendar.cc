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

bool Eat(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

// Returns -1 unless the text begins with `count` digits that make at most `max`.
int64_t EatDigits(std::string_view& text, size_t count, int64_t max) {
  if (text.size() < count || text[0] == '-') return -1;
  const int64_t value = ParseInteger(text.substr(0, count)).value_or(-1);
  text.remove_prefix(count);
  return value <= max ? value : -1;
}

std::optional<int64_t> EatTimeOfDay(std::string_view& text) {
  const int64_t hour = EatDigits(text, 2, 23);
  const int64_t minute = Eat(text, ':') ? EatDigits(text, 2, 59) : -1;
  const int64_t second = Eat(text, ':') ? EatDigits(text, 2, 59) : 0;
  if (hour < 0 || minute < 0 || second < 0) return std::nullopt;
  int64_t nanos = ((((hour * 60) + minute) * 60) + second) * kNanosPerSecond;
  if (Eat(text, '.')) {
    for (int64_t scale = kNanosPerSecond / 10;
         scale > 0 && !text.empty() && text[0] >= '0' && text[0] <= '9'; scale /= 10) {
      nanos += scale * EatDigits(text, 1, 9);
    }
  }
  return nanos;
}

std::optional<int64_t> ParseOffsetSeconds(std::string_view text) {
  if (text == "Z" || text == "z" || text == "UTC") return 0;
  const bool negative = Eat(text, '-');
  if (!negative && !Eat(text, '+')) return std::nullopt;
  const int64_t hours = EatDigits(text, 2, 23);
  const int64_t minutes = Eat(text, ':') || !text.empty() ? EatDigits(text, 2, 59) : 0;
  if (hours < 0 || minutes < 0 || !text.empty()) return std::nullopt;
  return ((hours * 60) + minutes) * (negative ? -60 : 60);
}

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

std::optional<ParsedTimestamp> ParseTimestamp(std::string_view text) {
  const int64_t sign = Eat(text, '-') ? -1 : 1;
  const int64_t year = EatDigits(text, 4, 9999);
  const int64_t month = Eat(text, '-') ? EatDigits(text, 2, 12) : -1;
  const int64_t day_of_month = Eat(text, '-') ? EatDigits(text, 2, 31) : -1;
  if (year < 0 || month < 1 || day_of_month < 1) return std::nullopt;
  const int64_t months = (((sign * year) - 1970) * 12) + month - 1;
  const int64_t day = FirstDayOfMonth(months) + day_of_month - 1;
  if (MonthOfDay(day) != months) return std::nullopt;

  ParsedTimestamp parsed{Int128{day} * kNanosPerDay};
  if (text.empty()) return parsed;
  const auto time = Eat(text, 'T') || Eat(text, ' ') ? EatTimeOfDay(text) : std::nullopt;
  if (!time) return std::nullopt;
  parsed.nanos += *time;
  if (text.empty()) return parsed;
  const auto offset = ParseOffsetSeconds(Trim(text));
  if (!offset) return std::nullopt;
  return ParsedTimestamp{parsed.nanos - (Int128{*offset} * kNanosPerSecond), true};
}

std::optional<int64_t> ParseTimeOfDay(std::string_view text) {
  const auto nanos = EatTimeOfDay(text);
  return text.empty() ? nanos : std::nullopt;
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
