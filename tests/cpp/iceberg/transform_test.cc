#include "iceberg/transform.h"

#include "base/text.h"
#include "base/time_text.h"
#include "fixtures.h"
#include "iceberg/layout.h"
#include "random_data.h"

namespace intarsia {
namespace {

int64_t Micros(const char* text) {
  return static_cast<int64_t>(ParseTimestamp(text).value().nanos / 1000);
}

int64_t Applied(const char* transform, const Value& value, const Type& type) {
  return std::get<int64_t>(Transform(transform).Apply(value, type));
}

TEST(TransformTest, HashesAreThoseOfTheSpecification) {
  EXPECT_EQ(BucketHash(int64_t{34}, {TypeId::kInt}), 2017239379);
  EXPECT_EQ(BucketHash(Int128{1420}, {TypeId::kDecimal, 9, 2}), -500754589);
  EXPECT_EQ(BucketHash(int64_t{17486}, {TypeId::kDate}), -653330422);
  EXPECT_EQ(BucketHash(Micros("2017-11-16T22:31:08"), {TypeId::kTimestamp}), -2047944441);
  EXPECT_EQ(BucketHash((Micros("2017-11-16T22:31:08") * 1000) + 1001, {TypeId::kTimestampNs}),
            -1207196810);
  EXPECT_EQ(BucketHash(std::string("iceberg"), {TypeId::kString}), 1210000089);
  EXPECT_EQ(BucketHash(ParseUuid("f79c3e09-677c-4bbd-a479-3f349cb785e7").value(), {TypeId::kUuid}),
            1488055340);
}

TEST(TransformTest, ANegativeDecimalHashesInItsShortestForm) {
  EXPECT_EQ(Applied("bucket[16]", Int128{-128}, {TypeId::kDecimal, 5, 2}), 13);
}

TEST(TransformTest, TheLastMomentBefore1970IsMinusOneInEveryUnit) {
  for (const char* unit : {"hour", "day", "month", "year"}) {
    EXPECT_EQ(Applied(unit, int64_t{-1}, {TypeId::kTimestampTz}), -1) << unit;
  }
}

TEST(TransformTest, TruncationRoundsDownAndCountsCodePoints) {
  EXPECT_EQ(Applied("truncate[10]", int64_t{-1}, {TypeId::kInt}), -10);
  EXPECT_TRUE(Transform("truncate[2]").Apply(std::string("éèa"), {TypeId::kString}) ==
              Value(std::string("éè")));
}

TEST(TransformTest, SourceBoundsHoldEveryValueOfThePartition) {
  RandomData random(1);
  for (int round = 0; round < 20'000; ++round) {
    const Transform transform(
        std::array{"hour", "day", "month", "year", "truncate[7]"}.at(round % 5));
    const Type type{round % 5 == 4 ? TypeId::kLong : TypeId::kTimestamp};
    const int64_t reach = int64_t{1} << random.Between(1, round % 5 == 4 ? 62 : 58);
    const Value value = random.Between(-reach, reach);
    const Value result = transform.Apply(value, type);
    const auto [lower, upper] = transform.SourceBounds(result, result, type);
    ASSERT_TRUE((IsNull(lower) || lower <= value) && (IsNull(upper) || value <= upper))
        << transform.name() << " of " << std::get<int64_t>(value);
  }
}

TEST(LayoutTest, TermsRoundTripAndFoldersAreEscaped) {
  const Schema schema(
      0, {{1, "ts", true, {TypeId::kTimestampTz}}, {2, "a.b", false, {TypeId::kString}}});
  const std::vector<std::string> terms = {"hour(ts)", "bucket(16, a.b)", "a.b"};
  const PartitionSpec spec = ParsePartitionTerms(terms, schema, 0);
  EXPECT_EQ(ToTerms(spec, schema), terms);
  EXPECT_EQ(spec.FolderOf({int64_t{25}, {}, std::string("../x y+")}),
            "ts_hour=1970-01-02-01/a.b_bucket=null/a.b=..%2Fx+y%2B/");
  EXPECT_THAT([&] { ParsePartitionTerms({"day(a.b)"}, schema, 0); },
              FailsWith<SchemaMismatchError>("string"));
  EXPECT_THAT([&] { ParsePartitionTerms({"bucket(0, ts)"}, schema, 0); },
              FailsWith<InputError>("above 0"));
}

}  // namespace
}  // namespace intarsia
