#include "base/time_text.h"

#include <algorithm>
#include <chrono>
#include <span>

#include "base/text.h"

namespace intarsia {
namespace {

using Layout = WrittenTime::Layout;

constexpr std::array<std::string_view, 12> kMonthNames = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kDayNames = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

struct Digits {
  int value = 0;
  size_t count = 0;

  bool OneOrTwo() const { return count == 1 || count == 2; }
};

// Takes pieces off the front of a cell. A piece that is not there takes nothing.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  char next() const { return done() ? '\0' : rest_[0]; }

  bool Take(char expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool TakeWord(std::string_view lower) {
    if (!IsWord(rest_.substr(0, lower.size()), lower)) return false;
    rest_.remove_prefix(lower.size());
    return true;
  }

  bool TakeSpaces() {
    const size_t before = rest_.size();
    while (Take(' ') || TakeWord("\u00A0") || TakeWord("\u202F")) continue;
    return rest_.size() < before;
  }

  Digits TakeDigits(size_t most) {
    Digits digits;
    for (; digits.count < most && IsDigit(next()); ++digits.count) {
      digits.value = (digits.value * 10) + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    return digits;
  }

  // The position, from 1, of the name that comes next, whole or shortened; or 0.
  int TakeName(std::span<const std::string_view> names) {
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string_view name = names[i];
      if (TakeWord(name) || TakeWord(name.substr(0, 4)) || TakeWord(name.substr(0, 3))) {
        Take('.');
        return static_cast<int>(i) + 1;
      }
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

// As POSIX has it: 1969 to 2068.
int FullYear(int two_digits) { return two_digits + (two_digits < 69 ? 2000 : 1900); }

void TakeDateSeparator(Cursor& in) {
  if (!in.Take('-') && !in.Take('/') && !in.Take('.')) in.Take(',');
  in.TakeSpaces();
}

void TakeOrdinalSuffix(Cursor& in) {
  if (!in.TakeWord("st") && !in.TakeWord("nd") && !in.TakeWord("rd")) in.TakeWord("th");
}

// What follows `first`, which is a day, a year or absent, in a date that names its month.
bool TakeNamedDate(Cursor& in, Digits first, WrittenTime& time) {
  TakeOrdinalSuffix(in);
  if (first.count > 0) TakeDateSeparator(in);
  const int month = in.TakeName(kMonthNames);
  if (month == 0) return false;
  TakeDateSeparator(in);
  if (first.count == 0) {
    first = in.TakeDigits(4);
    if (!first.OneOrTwo()) return false;
    TakeOrdinalSuffix(in);
    TakeDateSeparator(in);
  }
  const Digits last = in.TakeDigits(4);
  if (first.count == 4) {
    time.parts = {first.value, month, last.value};
    return last.OneOrTwo();
  }
  time.has_short_year = last.count == 2;
  time.parts = {last.count == 2 ? FullYear(last.value) : last.value, month, first.value};
  return first.OneOrTwo() && (last.count == 2 || last.count == 4);
}

bool TakeDate(Cursor& in, WrittenTime& time) {
  if (!IsDigit(in.next()) && in.TakeName(kDayNames) > 0) TakeDateSeparator(in);
  const Digits first = in.TakeDigits(8);
  if (first.count == 8) {
    time.parts = {first.value / 10'000, first.value / 100 % 100, first.value % 100};
    return in.next() == 'T' || in.next() == ' ';
  }
  Cursor numeric = in;
  const char separator = in.next();
  const bool separated = numeric.Take('-') || numeric.Take('/') || numeric.Take('.');
  const Digits second = numeric.TakeDigits(2);
  if (!separated || second.count == 0) return TakeNamedDate(in, first, time);
  in = numeric;
  if (!in.Take(separator)) return false;
  const Digits third = in.TakeDigits(4);
  time.parts = {first.value, second.value, third.value};
  if (first.count == 4) return third.OneOrTwo();
  time.layout = third.count == 4 ? Layout::kYearLast : Layout::kShortYear;
  time.has_short_year = third.count != 4;
  // 1.2.10 is a version.
  const bool is_short = third.count == 2 && (separator == '/' || first.count + second.count == 4);
  return first.OneOrTwo() && (third.count == 4 || is_short);
}

std::optional<int64_t> TakeFraction(Cursor& in) {
  if (!in.Take('.') && !in.Take(',')) return 0;
  const Digits digits = in.TakeDigits(9);
  if (digits.count == 0) return std::nullopt;
  while (in.Take('0')) continue;
  int64_t nanos = digits.value;
  for (size_t count = digits.count; count < 9; ++count) nanos *= 10;
  return nanos;
}

// Up to 24:00, the end of the day. Only `compact` times may lack colons.
std::optional<int64_t> TakeClock(Cursor& in, bool compact) {
  Digits hour = in.TakeDigits(2);
  const bool colons = in.Take(':');
  if (hour.count == 0 || (!colons && !compact)) return std::nullopt;
  const Digits minute = in.TakeDigits(2);
  const bool has_second = colons ? in.Take(':') : IsDigit(in.next());
  const Digits second = has_second ? in.TakeDigits(2) : Digits{0, 2};
  const auto fraction = has_second ? TakeFraction(in) : 0;
  if (minute.count != 2 || second.count != 2 || !fraction) return std::nullopt;

  in.TakeSpaces();
  if (!in.done() && in.next() != 'Z') {
    const bool morning = in.TakeWord("am") || in.TakeWord("a.m.");
    if (morning || in.TakeWord("pm") || in.TakeWord("p.m.")) {
      if (hour.value < 1 || hour.value > 12) return std::nullopt;
      hour.value = (hour.value % 12) + (morning ? 0 : 12);
    }
  }
  const int64_t seconds = (((hour.value * 60) + minute.value) * 60) + second.value;
  const int64_t nanos = (seconds * kNanosPerSecond) + *fraction;
  if (minute.value > 59 || second.value > 59 || nanos > kNanosPerDay) return std::nullopt;
  return nanos;
}

std::optional<int> TakeOffset(Cursor& in) {
  const bool named = in.TakeWord("z") || in.TakeWord("utc") || in.TakeWord("gmt");
  if (named && in.done()) return 0;
  const bool negative = in.Take('-') || in.TakeWord("\u2212");
  if (!negative && !in.Take('+')) return std::nullopt;
  const Digits hours = in.TakeDigits(2);
  const Digits minutes = in.Take(':') || IsDigit(in.next()) ? in.TakeDigits(2) : Digits{0, 2};
  if (hours.count == 0 || hours.value > 18 || minutes.count != 2 || minutes.value > 59) {
    return std::nullopt;
  }
  if (in.TakeSpaces() && !in.TakeWord("utc")) return std::nullopt;  // As Go prints it.
  return ((hours.value * 60) + minutes.value) * (negative ? -60 : 60);
}

}  // namespace

std::optional<int64_t> WrittenTime::Day(DateOrder order) const {
  auto [year, month, day] = parts;
  if (layout == Layout::kYearLast && order == DateOrder::kYearMonthDay) return std::nullopt;
  if (layout != Layout::kSettled && order != DateOrder::kYearMonthDay) {
    std::swap(year, day);
    if (order == DateOrder::kMonthDayYear) std::swap(month, day);
  }
  if (layout == Layout::kShortYear) year = FullYear(year);
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

std::optional<WrittenTime> ParseWrittenTime(std::string_view cell) {
  Cursor in(cell);
  WrittenTime time;
  if (!TakeDate(in, time)) return std::nullopt;
  if (in.done()) return time;

  const bool iso = in.TakeWord("t");
  if (!iso) {
    in.Take(',');
    if (!in.TakeSpaces()) return std::nullopt;
  }
  time.nanos_of_day = TakeClock(in, iso);
  if (!time.nanos_of_day) return std::nullopt;
  in.TakeSpaces();
  if (in.done()) return time;
  time.offset_seconds = TakeOffset(in);
  return time.offset_seconds && in.done() ? std::optional(time) : std::nullopt;
}

std::optional<WrittenTime> ParseTerseDate(std::string_view cell) {
  Cursor in(cell);
  const Digits year = in.TakeDigits(4);
  const bool month_only = in.Take('-');
  const Digits month = in.TakeDigits(2);
  const Digits day = month_only ? Digits{1, 2} : in.TakeDigits(2);
  if (year.count + month.count + day.count != 8 || !in.done()) return std::nullopt;
  return WrittenTime{.parts = {year.value, month.value, day.value}};
}

std::optional<int64_t> ParseTimeOfDay(std::string_view text) {
  Cursor in(text);
  const auto nanos = TakeClock(in, false);
  return in.done() && nanos < kNanosPerDay ? nanos : std::nullopt;
}

std::optional<ParsedTimestamp> ParseTimestamp(std::string_view text) {
  text = Trim(text);
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const bool has_iso_length = text.size() == 10 || (text.size() > 13 && text[13] == ':');
  const bool is_iso = has_iso_length && IsDigit(text[0]) && text[4] == '-' && text[7] == '-';
  auto time = is_iso ? ParseWrittenTime(text) : std::nullopt;
  if (!time || time->nanos_of_day == kNanosPerDay) return std::nullopt;
  if (is_negative) time->parts[0] = -time->parts[0];
  const auto day = time->Day(DateOrder::kYearMonthDay);
  if (!day) return std::nullopt;
  const Int128 seconds = (*day * kSecondsPerDay) - time->offset_seconds.value_or(0);
  return ParsedTimestamp{(seconds * kNanosPerSecond) + time->nanos_of_day.value_or(0),
                         time->offset_seconds.has_value()};
}

}  // namespace intarsia
