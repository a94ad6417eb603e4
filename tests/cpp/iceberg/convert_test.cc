#include "iceberg/convert.h"

#include "fixtures.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

void ExpectConverts(const ArrowType& from, const std::string& json, const Type& to,
                    const std::string& expected) {
  const ArrayPtr converted = ConvertInput(FromJson(from, json), {1, "x", false, to}, 0);
  EXPECT_TRUE(converted->Equals(FromJson(StoredType(to), expected))) << converted->ToString();
}

auto Converting(const ArrowType& from, const std::string& json, const Type& to) {
  return [=] { ConvertInput(FromJson(from, json), {1, "x", false, to}, 100); };
}

auto RefusedAt(int row, const std::string& value) {
  return testing::AllOf(FailsWith<SchemaMismatchError>("row " + std::to_string(100 + row)),
                        FailsWith<SchemaMismatchError>(value));
}

TEST(ConvertTest, NumbersConvertWhenNothingIsLost) {
  ExpectConverts(arrow::float64(), "[3, null, -9223372036854775808]", {TypeId::kLong},
                 "[3, null, -9223372036854775808]");
  ExpectConverts(arrow::int64(), "[1152921504606846976]", {TypeId::kDouble},
                 "[1152921504606846976]");
  ExpectConverts(arrow::uint64(), "[18446744073709551615]", {TypeId::kDecimal, 20, 0},
                 R"(["18446744073709551615"])");
  ExpectConverts(arrow::decimal128(3, 1), R"(["0.1"])", {TypeId::kDouble}, "[0.1]");
  ExpectConverts(arrow::utf8(), "[null, null]", {TypeId::kDate}, "[null, null]");
}

TEST(ConvertTest, DurationsBecomeCountsOfTheColumnsUnit) {
  const Type millis{.id = TypeId::kLong, .duration_nanos = 1'000'000};
  const auto nanos = arrow::duration(arrow::TimeUnit::NANO);
  ExpectConverts(arrow::duration(arrow::TimeUnit::SECOND), "[-2, null]", millis, "[-2000, null]");
  ExpectConverts(nanos, "[3000000]", millis, "[3]");
  ExpectConverts(arrow::month_day_nano_interval(), "[[0, 1, 1000000]]", millis, "[86400001]");
  EXPECT_THAT(Converting(nanos, "[0, 1]", millis), RefusedAt(1, "duration[ms]"));
  EXPECT_THAT(Converting(arrow::month_day_nano_interval(), "[[1, 0, 0]]", millis),
              RefusedAt(0, "months"));
  EXPECT_THAT(Converting(nanos, "[1]", {TypeId::kLong}), FailsWith<SchemaMismatchError>("cast"));
}

TEST(ConvertTest, ALossNamesItsRowAndValue) {
  EXPECT_THAT(Converting(arrow::float64(), "[1, 0.05]", {TypeId::kInt}), RefusedAt(1, "0.05"));
  EXPECT_THAT(Converting(arrow::float64(), "[9223372036854775808]", {TypeId::kLong}),
              RefusedAt(0, "9.223372036854776e+18"));
  EXPECT_THAT(Converting(arrow::int64(), "[0, 9007199254740993]", {TypeId::kDouble}),
              RefusedAt(1, "9007199254740993"));
  EXPECT_THAT(Converting(arrow::uint64(), "[9223372036854775808]", {TypeId::kLong}),
              RefusedAt(0, "9223372036854775808"));
  EXPECT_THAT(Converting(arrow::float64(), "[0.5, 0.1]", {TypeId::kFloat}), RefusedAt(1, "0.1"));
  EXPECT_THAT(
      Converting(arrow::decimal128(5, 2), R"(["1.00", "2.00", "1.25"])", {TypeId::kDecimal, 5, 1}),
      RefusedAt(2, "1.25"));
  EXPECT_THAT(
      Converting(arrow::timestamp(arrow::TimeUnit::NANO), "[1000, 1001]", {TypeId::kTimestamp}),
      RefusedAt(1, "microsecond"));
  EXPECT_THAT(
      Converting(arrow::timestamp(arrow::TimeUnit::SECOND), "[null, 0]", {TypeId::kTimestampTz}),
      RefusedAt(1, "no time zone"));
}

TEST(ConvertTest, ALossInsideAListNamesTheListsRow) {
  const Type list{.id = TypeId::kList, .fields = {{2, "element", false, {TypeId::kInt}}}};
  EXPECT_THAT(Converting(arrow::list(arrow::float64()), "[[1, 2], [], null, [3, 4.5]]", list),
              RefusedAt(3, "x.element"));
  Type pair = list;
  pair.length = 2;
  EXPECT_THAT(Converting(arrow::list(arrow::int32()), "[[1, 2], null, [3]]", pair),
              RefusedAt(2, "size is 2"));
}

TEST(ConvertTest, ARequiredFieldMayBeNullOnlyUnderANullStruct) {
  const Type type{.id = TypeId::kStruct,
                  .fields = {{2, "a", true, {TypeId::kInt}}, {3, "b", false, {TypeId::kInt}}}};
  const ArrowType given = arrow::struct_({arrow::field("a", arrow::int8())});
  ExpectConverts(given, R"([null, {"a": 1}])", type, R"([null, {"a": 1, "b": null}])");
  EXPECT_THAT(Converting(given, R"([null, {"a": null}])", type), RefusedAt(1, "required"));
}

TEST(ConvertTest, TextThatIsNotUtf8IsRefused) {
  arrow::StringBuilder builder;
  Check(builder.AppendValues({"é", "ok", "\xFF"}));
  const ArrayPtr text = Unwrap(builder.Finish());
  EXPECT_THAT([&] { ConvertInput(text, {1, "x", false, {TypeId::kString}}, 100); },
              RefusedAt(2, "UTF-8"));
}

}  // namespace
}  // namespace intarsia
