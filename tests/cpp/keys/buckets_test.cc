#include "keys/buckets.h"

#include <arrow/compute/api.h>

#include "base/time_text.h"
#include "fixtures.h"

namespace intarsia {
namespace {

constexpr int64_t kMinute = 60'000'000;

int64_t MicrosAt(const char* time) {
  return static_cast<int64_t>(ParseTimestamp(time).value().nanos / 1000);
}

Buckets BucketsIn(const char* zone, const std::string& length,
                  BucketRule rule = BucketRule::kClock) {
  return {{.index_granularity = length, .timezone = zone}, {TypeId::kTimestampTz}, rule};
}

// The minutes on the zone's clock, by Arrow's own reading of the zone database.
std::vector<int64_t> ClockMinutes(const char* zone, const std::vector<int64_t>& instants) {
  InitializeArrow();
  const ArrayPtr zoned = IntegersAs(instants, arrow::timestamp(arrow::TimeUnit::MICRO, zone));
  const ArrayPtr local = Unwrap(arrow::compute::LocalTimestamp(zoned)).make_array();
  std::vector<int64_t> minutes;
  for (const int64_t micros : ValuesOf<int64_t>(*local)) minutes.push_back(micros / kMinute);
  return minutes;
}

TEST(Buckets, BeginWhereTheClockShowsAMultipleOrIsSetIntoAnother) {
  std::vector<int64_t> instants;
  for (int64_t at = MicrosAt("2011-01-01T00:00Z"); at < MicrosAt("2012-01-15T00:00Z");
       at += 15 * kMinute)
    instants.push_back(at);
  for (const char* zone : {"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe",
                           "Pacific/Chatham", "Pacific/Apia", "Asia/Kolkata"}) {
    const std::vector<int64_t> clock = ClockMinutes(zone, instants);
    for (const int64_t minutes : {15, 45, 60, 120, 420, 1440}) {
      const Buckets buckets = BucketsIn(zone, Cat(minutes, "min"));
      for (size_t i = 1; i < instants.size(); ++i) {
        const bool begins = clock[i] % minutes == 0 || clock[i] / minutes != clock[i - 1] / minutes;
        const int64_t number = buckets.NumberOf(instants[i]);
        if (number - buckets.NumberOf(instants[i - 1]) != (begins ? 1 : 0) ||
            (buckets.StartOf(number) == instants[i]) != begins)
          FAIL() << zone << " " << minutes << " " << FormatTimestamp(Int128{instants[i]} * 1000);
      }
    }
  }
}

TEST(Buckets, KeepToSummerTimeAfterTheZoneFilesEnd) {
  const Buckets buckets = BucketsIn("Europe/Berlin", "6h");
  EXPECT_EQ(buckets.Around(MicrosAt("9000-07-01T12:00Z")).first, MicrosAt("9000-07-01T10:00Z"));
  EXPECT_EQ(buckets.Around(MicrosAt("9000-12-01T12:00Z")).first, MicrosAt("9000-12-01T11:00Z"));
}

TEST(Buckets, OfRelease01CountFromTheEpoch) {
  const int64_t friday = MicrosAt("2024-03-01T12:10Z");
  EXPECT_EQ(BucketsIn("UTC", "1w").Around(friday).first, MicrosAt("2024-02-26T00:00Z"));
  EXPECT_EQ(BucketsIn("UTC", "1w", BucketRule::kEpoch).Around(friday).first,
            MicrosAt("2024-02-29T00:00Z"));
  EXPECT_EQ(BucketsIn("Asia/Kolkata", "1h").Around(friday).first, MicrosAt("2024-03-01T11:30Z"));
  EXPECT_EQ(BucketsIn("Asia/Kolkata", "1h", BucketRule::kEpoch).Around(friday).first,
            MicrosAt("2024-03-01T12:00Z"));
}

TEST(Buckets, HaveASignatureOnlyWhereTheRulesDiffer) {
  EXPECT_EQ(BucketsIn("UTC", "1h").signature(), "");
  EXPECT_EQ(BucketsIn("Asia/Kolkata", "1s").signature(), "");
  EXPECT_EQ(BucketsIn("Asia/Kolkata", "1d").signature(), "");
  EXPECT_NE(BucketsIn("Asia/Kolkata", "1h").signature(),
            BucketsIn("Asia/Kathmandu", "1h").signature());
  EXPECT_NE(BucketsIn("UTC", "2w").signature(), "");
}

}  // namespace
}  // namespace intarsia
