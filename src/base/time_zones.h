// The time zone database.
#pragma once

#include <string>
#include <vector>

#include "base/calendar.h"

// Its header, <arrow/vendored/datetime.h>, is slow to compile.
namespace arrow_vendored::date {
class time_zone;  // NOLINT(readability-identifier-naming)
}

namespace intarsia {

using TimeZone = arrow_vendored::date::time_zone;

// Null for UTC. Throws InputError if there is no such zone.
const TimeZone* FindZone(const std::string& name);

// What a time on a zone's clocks stands for. All members are seconds.
struct LocalTime {
  enum class Kind : uint8_t { kUnique, kSkipped, kRepeated };

  Kind kind = Kind::kUnique;
  int64_t first_offset = 0;
  int64_t second_offset = 0;  // Of a repeated time.
  int64_t earliest_instant = 0;
  // Of a unique time: local times around it that are known to have the same offset.
  int64_t steady_begin = 0;
  int64_t steady_end = 0;
};

LocalTime LookUpLocalTime(const TimeZone& zone, int64_t local_seconds);

struct OffsetChange {
  int64_t at_seconds;
  int64_t offset_seconds;
};

// Ascending, to the end of the year 9999. The first one also stands for all earlier time.
const std::vector<OffsetChange>& OffsetChanges(const TimeZone& zone);

// The dates that its calendar left out when it crossed the date line, ascending.
std::vector<int64_t> SkippedDays(const TimeZone& zone);

// The first instant at which the zone's clocks show that time or a later one.
Int128 EarliestInstant(const TimeZone* zone, Int128 local_nanos);

}  // namespace intarsia
