#include "keys/key_join.h"

#include "base/parallel.h"
#include "base/time_text.h"
#include "fixtures.h"
#include "keys/buckets.h"
#include "random_data.h"
#include "stride.h"

namespace intarsia {
namespace {

using Place = std::pair<int64_t, uint32_t>;  // A unit, and a row in it.

// Random keys on both sides, joined by the engine and by a map.
void ExpectJoinAgreesWithModel(uint64_t seed, int64_t source_rows) {
  SCOPED_TRACE(Cat("seed ", seed));
  RandomData random(seed);
  Fields fields;
  for (int64_t i = random.Between(1, 4); i > 0; --i)
    fields.push_back(random.NewField(Cat("k", i), 0));
  Arrays pool;
  for (Field field : fields) {
    field.required = true;
    pool.push_back(random.Column(field, source_rows));
  }
  const auto draw = [&](int64_t count) {
    RowIndices rows(count);
    for (uint32_t& row : rows) row = static_cast<uint32_t>(random.Between(0, source_rows - 1));
    return TakeRows(pool, rows);
  };
  const auto identity = [](const Arrays& columns, int64_t row) {
    Values key;
    for (const ArrayPtr& column : columns) key.push_back(ValueAt(*column, row));
    return IdentityOf(key);
  };
  const Arrays source = draw(source_rows);
  std::vector<Arrays> units;
  std::map<std::string, std::vector<Place>> places;
  for (int64_t unit = 0; unit < 5; ++unit) {
    units.push_back(draw(source_rows / 5));
    for (uint32_t row = 0; row < source_rows / 5; ++row)
      places[identity(units.back(), row)].emplace_back(unit, row);
  }
  std::array<int64_t, 4> counts{};
  std::map<Place, int64_t> expected;
  std::set<std::string> seen;
  for (int64_t row = 0; row < source_rows; ++row) {
    const std::string key = identity(source, row);
    const bool is_first = seen.insert(key).second;
    ++counts.at(is_first ? std::min<size_t>(places[key].size(), 2) : 3);
    if (!is_first) continue;
    for (const Place& place : places[key]) expected.emplace(place, row);
  }

  int64_t next = 0;
  Arrays with_numbers = source;
  with_numbers.push_back(ArrayOf(RowsExcept(source_rows)));
  const JoinResult result = JoinKeys(
      KeyCodec(fields),
      [&]() -> std::optional<Arrays> {
        if (next >= source_rows) return std::nullopt;
        return SliceRows(with_numbers, std::exchange(next, next + 777), 777);
      },
      [&](const Predicate&, const TargetVisitor& visit) {
        ParallelFor(units.size(),
                    [&](size_t unit) { visit({static_cast<int64_t>(unit), units[unit]}); });
      });

  EXPECT_THAT(counts, testing::ElementsAre(result.unmatched.count, result.matched.count,
                                           result.ambiguous.count, result.repeated.count));
  std::map<Place, int64_t> actual;
  for (const int64_t unit : result.matches->Units()) {
    const CellEdits edits = result.matches->Take(unit).value();
    for (size_t i = 0; i < edits.rows.size(); ++i)
      actual[{unit, edits.rows[i]}] = ValuesOf<uint32_t>(*edits.values[0])[i];
  }
  EXPECT_TRUE(actual == expected);
  for (const auto& [row, key] : result.unmatched.examples)
    EXPECT_EQ(IdentityOf(key), identity(source, row));
}

TEST(Matches, LargeValuesComeInPiecesWhetherSpilledOrNot) {
  const WithConfig config({.memory_limit_bytes = 64 << 20});
  for (const bool spills : {false, true}) {
    Matches matches(spills, 8 << 20);
    ASSERT_EQ(matches.piece_rows(), 2);
    const Arrays source = {ArrayOf(RowIndices{10, 11, 12, 13, 14})};
    matches.Add(7, {0, 1, 3, 6, 7}, source, {4, 3, 2, 1, 0});
    matches.Add(8, {5}, source, {0});
    EXPECT_TRUE(matches.IsLarge(7));
    EXPECT_FALSE(matches.IsLarge(8));
    EXPECT_FALSE(matches.TakePiece(7, 4));
    const CellEdits piece = matches.TakePiece(7, 6).value();
    EXPECT_THAT(piece.rows, testing::ElementsAre(6, 7));
    EXPECT_THAT(ValuesOf<uint32_t>(*piece.values[0]), testing::ElementsAre(11, 10));
    EXPECT_THAT(ValuesOf<uint32_t>(*matches.Take(7).value().values[0]),
                testing::ElementsAre(14, 13, 12, 11, 10));
  }
}

TEST(KeyJoinTest, AgreesWithAMapInMemory) {
  const int64_t spilled = GetCounters().bytes_spilled;
  for (uint64_t seed = 1; seed <= 60; seed += SweepStride()) ExpectJoinAgreesWithModel(seed, 2000);
  EXPECT_EQ(GetCounters().bytes_spilled, spilled);
}

TEST(KeyJoinTest, AgreesWithAMapThroughScratchFiles) {
  const WithConfig config({.memory_limit_bytes = 1 << 20, .threads = 4});
  for (uint64_t seed = 101; seed <= 108; seed += SweepStride()) {
    const int64_t spilled = GetCounters().bytes_spilled;
    ExpectJoinAgreesWithModel(seed, 40'000);
    EXPECT_GT(GetCounters().bytes_spilled, spilled);
  }
}

TEST(KeyJoinTest, ANullTargetKeyMatchesNothing) {
  bool given = false;
  const JoinResult result = JoinKeys(
      KeyCodec({{1, "k", false, {TypeId::kLong}}}),
      [&] {
        return std::exchange(given, true) ? std::nullopt
                                          : std::optional(Arrays{FromJson(arrow::int64(), "[0]")});
      },
      [](const Predicate&, const TargetVisitor& visit) {
        visit({0, {FromJson(arrow::int64(), "[null]")}});
      });
  EXPECT_EQ(result.unmatched.count, 1);
}

std::string BucketOf(const IndexSpec& spec, const char* time) {
  const auto micros = static_cast<int64_t>(ParseTimestamp(time).value().nanos / 1000);
  const auto [first, last] = Buckets(spec, {TypeId::kTimestampTz}).Around(micros);
  return Cat(FormatTimestamp(Int128{first} * 1000), " to ",
             FormatTimestamp((Int128{last} + 1) * 1000));
}

TEST(BucketsTest, FixedStepsCountFromTheEpochAndRoundDown) {
  EXPECT_EQ(BucketOf({.index_granularity = "15m"}, "1969-12-31 23:59:59"),
            "1969-12-31 23:45:00 to 1970-01-01 00:00:00");
  const Buckets tens({.index_granularity = "10"}, {TypeId::kLong});
  EXPECT_EQ(tens.Around(INT64_MIN).first, INT64_MIN);
  EXPECT_EQ(tens.Around(INT64_MAX).second, INT64_MAX);
}

TEST(BucketsTest, DaysAndMonthsFollowTheZonesClockChanges) {
  EXPECT_EQ(
      BucketOf({.index_granularity = "1d", .timezone = "America/New_York"}, "2024-11-04 04:30"),
      "2024-11-03 04:00:00 to 2024-11-04 05:00:00");
  EXPECT_EQ(BucketOf({.index_granularity = "1mo", .timezone = "Europe/Paris"}, "2024-02-29 23:30"),
            "2024-02-29 23:00:00 to 2024-03-31 22:00:00");
  // There, that day had no midnight.
  EXPECT_EQ(
      BucketOf({.index_granularity = "1d", .timezone = "America/Sao_Paulo"}, "2018-11-04 12:00"),
      "2018-11-04 03:00:00 to 2018-11-05 02:00:00");
}

}  // namespace
}  // namespace intarsia
