// Civil dates and durations, independent of the process's time zone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace intarsia {

__extension__ using Int128 = __int128;

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kNanosPerDay = kSecondsPerDay * kNanosPerSecond;

template <typename T>
constexpr T FloorDiv(T value, T divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

inline int64_t Saturate(Int128 value) {
  return static_cast<int64_t>(std::clamp<Int128>(value, INT64_MIN, INT64_MAX));
}

// Days and months both count from January 1970.
int64_t MonthOfDay(int64_t day);
int64_t FirstDayOfMonth(int64_t month);

std::string FormatDate(int64_t day);
std::string FormatTimeOfDay(int64_t nanos);
std::string FormatTimestamp(Int128 nanos);

// A length of time as users write it. Exactly one member is above zero.
struct Duration {
  int64_t nanos = 0;
  int64_t days = 0;
  int64_t months = 0;
};
// "100ms", "15m", "1h", "2 days", "1w", "1mo", "1y". Throws InputError.
Duration ParseDuration(std::string_view text);

}  // namespace intarsia
