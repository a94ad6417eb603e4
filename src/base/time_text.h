// Dates and times as people write them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/calendar.h"
#include "intarsia/read_file.h"

namespace intarsia {

// A date, perhaps with a time, before the order of its parts is known.
struct WrittenTime {
  enum class Layout {
    kSettled,    // The parts are the year, the month and the day.
    kYearLast,   // 03/04/2026
    kShortYear,  // 03/04/26
  };

  Layout layout = Layout::kSettled;
  std::array<int, 3> parts = {};
  std::optional<int64_t> nanos_of_day;
  std::optional<int> offset_seconds;
  bool has_short_year = false;

  // Days since 1970, or nothing if there is no such date.
  std::optional<int64_t> Day(DateOrder order) const;
};

// 2026-04-03, 3/4/26, 3 Apr 2026 or Friday, April 3rd, 2026; then perhaps a time and an offset.
std::optional<WrittenTime> ParseWrittenTime(std::string_view cell);

// 20260403 and 2026-04, which are dates only in a column that is known to hold some.
std::optional<WrittenTime> ParseTerseDate(std::string_view cell);

// 17:30, 5:30:15.25 PM; as nanoseconds since midnight.
std::optional<int64_t> ParseTimeOfDay(std::string_view text);

struct ParsedTimestamp {
  Int128 nanos = 0;  // Since the epoch; in UTC if there was an offset.
  bool has_offset = false;
};
// A written time that begins as in ISO 8601: "2024-03-01" or "-0044-03-15T12:30".
std::optional<ParsedTimestamp> ParseTimestamp(std::string_view text);

}  // namespace intarsia
