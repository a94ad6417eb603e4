#include "base/text.h"
#include "expr/term_parser.h"
#include "fixtures.h"
#include "windows/evaluator.h"

namespace intarsia {
namespace {

class TermTest : public testing::Test {
 protected:
  ParsedTerm Parse(const std::string& text) const {
    return ParseTerm("x", text, {schema_, nullptr, schema_.fields().data()});
  }

  // Over one entity, whose rows are at 1, 2, 3, 7 and 8.
  void Expect(const std::string& text, const ArrowType& type, const std::string& json) const {
    const Arrays columns = {FromJson(arrow::int64(), "[1, 2, 3, 7, 8]"),
                            FromJson(arrow::float64(), "[1e300, 1, null, 2, 4]"),
                            FromJson(arrow::int32(), "[0, 1, 2, 2147483647, null]")};
    const OrderedRows rows{.entities = {{}, {5}}, .moments = {columns[0], nullptr}};
    const ArrayPtr values =
        Evaluator(&rows, [&](int id) {
          return columns[id - 1];
        }).Compute("x", *Parse(text).term, {0, 5}, [](uint32_t row) { return Cat("row ", row); });
    EXPECT_EQ(values->ToString(), FromJson(type, json)->ToString()) << text;
  }

 private:
  Schema schema_{0,
                 {{1, "t", true, {TypeId::kLong}},
                  {2, "d", false, {TypeId::kDouble}},
                  {3, "i", false, {TypeId::kInt}}}};
};

TEST_F(TermTest, ADivisionByZeroIsNull) {
  Expect("t / (t - 2)", arrow::float64(), "[-1, null, 3, 1.4, 1.3333333333333333]");
  Expect("t % i", arrow::int64(), "[null, 0, 1, 7, null]");
}

TEST_F(TermTest, OnlyTheRowsThatNeedAValueCanFail) {
  EXPECT_THAT([&] { Expect("i + 1", arrow::int32(), "[]"); }, FailsWith<RowFailure>("row 3"));
  Expect("CASE WHEN i < 9 THEN i + 1 END", arrow::int32(), "[1, 2, 3, null, null]");
}

TEST_F(TermTest, AHugeValueLeavesNoTraceInLaterWindows) {
  Expect("rolling_sum(d, 2 ROWS)", arrow::float64(), "[1e300, 1e300, 1, 2, 6]");
  Expect("rolling_mean(d, 2)", arrow::float64(), "[1e300, 5e299, 1, 2, 3]");
}

TEST_F(TermTest, WindowsNestAndMayLeaveThePresentOut) {
  Expect("rolling_count(t, 4, 'left')", arrow::int64(), "[0, 1, 2, 1, 1]");
  Expect("lag(rolling_max(t, 2 ROWS), 2)", arrow::int64(), "[null, null, 1, 2, 3]");
  Expect("fill_forward(d, 2)", arrow::float64(), "[1e300, 1, 1, 2, 4]");
}

TEST_F(TermTest, ATimestampMayHaveAnOffset) {
  Expect("hour(TIMESTAMP '2024-01-01 05:00:00+02:00') + t", arrow::int64(), "[4, 5, 6, 10, 11]");
}

TEST_F(TermTest, StoredTextFollowsARename) {
  const Schema renamed(0, {{2, "dew point", false, {TypeId::kDouble}}});
  EXPECT_EQ(WithNames("x", Parse("lag(d) || 'd #2'").by_ids, renamed),
            "lag(\"dew point\") || 'd #2'");
}

TEST_F(TermTest, BadTextIsRefusedWithItsCause) {
  EXPECT_THAT([&] { Parse("d + nope(1)"); }, FailsWith<QueryError>("no function 'nope'"));
  EXPECT_THAT([&] { Parse(std::string(51, '(')); }, FailsWith<QueryError>("50 levels"));
  EXPECT_THAT([&] { Parse("rolling_sum(d, '1h')"); }, FailsWith<QueryError>("integer index"));
}

}  // namespace
}  // namespace intarsia
