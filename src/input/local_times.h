// The instants that a column's local times stand for.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "base/calendar.h"
#include "base/time_zones.h"
#include "intarsia/message.h"
#include "intarsia/read_file.h"

namespace intarsia::input {

// Why a cell cannot be read. It follows the cell: "which is not a number".
struct BadCell {
  Message why;
};

class LocalTimes {
 public:
  // Throws InputError if the options name no real zone.
  explicit LocalTimes(const ReadFileOptions& options);

  // Both are nanoseconds since 1970. Call it in the order of the rows. Throws BadCell.
  // `series` names the row's series, and is asked only in an hour that is repeated.
  Int128 ToUtc(Int128 local, const std::function<std::string()>& series);

 private:
  int64_t OffsetSeconds(Int128 local, const std::function<std::string()>& series);
  int64_t OffsetInOrder(Int128 local, const std::string& series);

  std::string zone_name_;
  const TimeZone* zone_ = nullptr;
  RepeatedHour repeated_hour_;
  std::optional<Int128> previous_;
  std::set<std::string> series_at_previous_;
  LocalTime last_;  // It spares most lookups.
};

}  // namespace intarsia::input
