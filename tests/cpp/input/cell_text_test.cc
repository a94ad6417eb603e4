// The spellings of single cells.
#include "base/calendar.h"
#include "base/time_text.h"
#include "fixtures.h"
#include "input/cell_survey.h"
#include "input/number_text.h"

namespace intarsia::input {
namespace {

std::string Plain(std::string_view cell, char decimal) {
  std::string scratch;
  const auto number = ParseNumber(cell, decimal, scratch);
  return number ? std::string(number->text) : "none";
}

// In UTC if the cell has an offset.
std::string Iso(std::string_view cell, DateOrder order = DateOrder::kDayMonthYear) {
  const auto time = ParseWrittenTime(cell);
  const auto day = time ? time->Day(order) : std::nullopt;
  if (!day) return "none";
  const int64_t nanos = (*day * kNanosPerDay) + time->nanos_of_day.value_or(0) -
                        (time->offset_seconds.value_or(0) * kNanosPerSecond);
  const int64_t utc_day = FloorDiv(nanos, kNanosPerDay);
  return FormatDate(utc_day) + " " + std::to_string((nanos - (utc_day * kNanosPerDay)) / 1'000'000);
}

TEST(NumberText, SeparatorsOfThousandsAreDropped) {
  EXPECT_EQ(Plain("1,234,567.5", '.'), "1234567.5");
  EXPECT_EQ(Plain("1.234.567,5", ','), "1234567.5");
  EXPECT_EQ(Plain("\u22121\u00A0234,5", ','), "-1234.5");
  EXPECT_EQ(Plain("1'234.5", '.'), "1234.5");
  EXPECT_EQ(Plain("12,34,567", '.'), "1234567");
  EXPECT_EQ(Plain("+1,5E-3", ','), "1.5e-3");
}

TEST(NumberText, GroupsOfOtherSizesAreNoNumber) {
  for (const char* cell : {"1,23", "1,2345", "1234,567", "0,123", "1,234,", "1 2", "1.2.3", ".",
                           "-", "1e", "0x1F", "1.5,000", "1,234 567"}) {
    EXPECT_EQ(Plain(cell, '.'), "none") << cell;
  }
}

TEST(TimeText, SpellingsOfOneDayAgree) {
  for (const char* cell : {"2026-04-03", "2026/4/3", "03/04/2026", "3.4.2026", "03-04-26",
                           "3 Apr 2026", "03-APR-26", "April 3rd, 2026", "Friday, 3 April 2026"}) {
    EXPECT_EQ(Iso(cell), "2026-04-03 0") << cell;
  }
  EXPECT_EQ(Iso("03/04/2026", DateOrder::kMonthDayYear), "2026-03-04 0");
  EXPECT_EQ(Iso("03/04/26", DateOrder::kYearMonthDay), "2003-04-26 0");
}

TEST(TimeText, SpellingsOfOneInstantAgree) {
  for (const char* cell :
       {"2026-04-03T00:01:00Z", "2026-04-03 00:01", "20260403T000100Z", "3 Apr 2026 12:01 AM",
        "2026-04-03 05:31:00+05:30", "2026-04-02 19:01:00 -0500", "2026-04-03 01:01:00,000+01",
        "Fri, 03 Apr 2026 00:01:00 GMT", "2026-04-03 00:01:00 +0000 UTC"}) {
    EXPECT_EQ(Iso(cell), "2026-04-03 60000") << cell;
  }
  EXPECT_EQ(Iso("2026-04-02 24:00"), "2026-04-03 0");
}

TEST(TimeText, WhatIsNotOnTheCalendarOrTheClockIsNoTime) {
  for (const char* cell : {"2026-02-29", "31/04/2026", "2026-04-03 24:01", "2026-04-03 13:00 PM",
                           "2026-04-03 12:60", "2026-04-03 12:00 CST", "1.2.10", "2026-04-03x"}) {
    EXPECT_EQ(Iso(cell), "none") << cell;
  }
}

TEST(CellKinds, LookalikesAreText) {
  for (const char* cell : {"192.168.100.200", "F", "12:30:61", "$5", "May"}) {
    EXPECT_EQ(KindOf(cell), CellKind::kText) << cell;
  }
}

}  // namespace
}  // namespace intarsia::input
