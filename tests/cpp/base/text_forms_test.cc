#include "base/text.h"
#include "base/time_text.h"
#include "fixtures.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

TEST(CalendarTest, TimestampsReadAndPrintInUtc) {
  const auto reprint = [](const char* text) {
    return FormatTimestamp(ParseTimestamp(text).value().nanos);
  };
  EXPECT_EQ(reprint("2024-02-29"), "2024-02-29 00:00:00");
  EXPECT_EQ(reprint("1970-01-01T00:59:59.999999+01:00"), "1969-12-31 23:59:59.999999");
  EXPECT_EQ(reprint("0011-03-05 12:06:45.000000001Z"), "0011-03-05 12:06:45.000000001");
  EXPECT_EQ(reprint("-0044-03-15 12:00 +0130 "), "-0044-03-15 10:30:00");
  for (const char* bad : {"2023-02-29", "2024-13-01", "2024-01-01 24:00", "2024-01-01T1:00",
                          "24-01-01", "July-04-24", ""}) {
    EXPECT_FALSE(ParseTimestamp(bad).has_value()) << bad;
  }
}

TEST(MessageTest, RemediesKeepTheirPlacesAndUsersTextIsNone) {
  const Message inner = Cat("Use ", Choice("mode", "rewrite"), ".");
  const Message message = Cat("'fold()' is ", 2, ". ", inner, " Or ", Call("upgrade", "on", "..."));
  EXPECT_EQ(message, R"('fold()' is 2. Use mode="rewrite". Or upgrade(on=...))");
  ASSERT_EQ(message.remedies.size(), 2);
  EXPECT_EQ(message.remedies.at(message.find("mode")).option, "mode");
  EXPECT_EQ(InputError(message).message().remedies.at(message.find("upgrade")).operation,
            "upgrade");
}

TEST(CalendarTest, DurationsKeepDaysAndMonthsApart) {
  EXPECT_EQ(ParseDuration("15m").nanos, 900 * kNanosPerSecond);
  EXPECT_EQ(ParseDuration(" 2 weeks ").days, 14);
  EXPECT_EQ(ParseDuration("1mo").months, 1);
  for (const char* bad : {"", "5", "0s", "-1h", "1.5h", "1M", "1 s sec", "99999999999d"}) {
    EXPECT_THROW(ParseDuration(bad), InputError) << bad;
  }
}

TEST(SizesTest, UnitsAreDecimalOrBinary) {
  EXPECT_EQ(ParseByteSize("1.5 GiB"), int64_t{3} << 29);
  EXPECT_EQ(ParseByteSize("2MB"), 2'000'000);
  for (const char* bad : {"", "MiB", "-1", "5 parsecs", "nan"})
    EXPECT_THROW(ParseByteSize(bad), InputError) << bad;
}

TEST(PathsTest, SpellingsOfOnePathCompareEqual) {
  for (const char* path :
       {"/a/b", "file:/a/b", "file:///a/b/", "/a//./b", "file://localhost/a/b"}) {
    EXPECT_EQ(NormalizePath(path), "/a/b");
  }
  EXPECT_EQ(NormalizePath("s3://bucket//a/./b"), "s3://bucket/a/b");
  EXPECT_EQ(NormalizePath("./a/b"), "a/b");
}

TEST(PathsTest, ASiblingOrAWayOutIsNotInside) {
  EXPECT_TRUE(IsInside("/t/data/x", "/t"));
  for (const char* path : {"/t", "/t2/x", "/t/../x", "/t/data/.."})
    EXPECT_FALSE(IsInside(path, "/t")) << path;
}

}  // namespace
}  // namespace intarsia
