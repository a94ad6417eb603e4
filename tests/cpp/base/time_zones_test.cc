#include "base/time_zones.h"

#include "base/time_text.h"
#include "fixtures.h"

namespace intarsia {
namespace {

std::string InUtc(const char* zone, const char* local) {
  return FormatTimestamp(EarliestInstant(FindZone(zone), ParseTimestamp(local)->nanos));
}

TEST(TimeZones, SummerTimeGoesOnAfter2037) {
  EXPECT_EQ(InUtc("Europe/Berlin", "2038-07-01 12:00"), InUtc("UTC", "2038-07-01 10:00"));
  EXPECT_EQ(InUtc("Europe/Berlin", "2200-01-01 12:00"), InUtc("UTC", "2200-01-01 11:00"));
  EXPECT_EQ(InUtc("Australia/Sydney", "2100-01-01 12:00"), InUtc("UTC", "2100-01-01 01:00"));
}

TEST(TimeZones, ASkippedOrRepeatedTimeIsTheFirstInstantThatReachesIt) {
  EXPECT_EQ(InUtc("Europe/Berlin", "2040-03-25 02:30"), InUtc("UTC", "2040-03-25 01:00"));
  EXPECT_EQ(InUtc("Europe/Berlin", "2040-10-28 02:30"), InUtc("UTC", "2040-10-28 00:30"));
}

}  // namespace
}  // namespace intarsia
