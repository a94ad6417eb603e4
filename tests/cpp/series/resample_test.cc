#include "series/ticks.h"

namespace intarsia {
namespace {

// One entity's bucket, worked out from all its rows, and for the mean moment by moment.
Values BucketOf(const Ticks& model, int64_t entity, int64_t start, int64_t length) {
  std::map<int64_t, int64_t> held;
  int64_t rows = 0;
  Value last;
  Value rise;
  std::optional<int64_t> before;
  for (auto tick = model.lower_bound({entity, INT64_MIN, 0});
       tick != model.lower_bound({entity + 1, INT64_MIN, 0}); ++tick) {
    const int64_t index = std::get<1>(tick->first);
    const bool is_inside = index >= start && index < start + length;
    rows += is_inside ? 1 : 0;
    if (!tick->second) continue;
    const int64_t value = held[index] = *tick->second;
    const int64_t step = value < before.value_or(value) ? value : value - before.value_or(value);
    if (is_inside) rise = (IsNull(rise) ? 0 : std::get<int64_t>(rise)) + step;
    if (is_inside) last = value;
    before = value;
  }
  double area = 0;
  double moments = 0;
  for (int64_t at = start; at < start + length && held.lower_bound(start) != held.end(); ++at) {
    if (held.upper_bound(at) == held.begin()) continue;
    area += static_cast<double>(std::prev(held.upper_bound(at))->second);
    ++moments;
  }
  return {entity, start, rows, last, rise, moments > 0 ? Value(area / moments) : Value()};
}

TEST(Resample, GivesEachBucketWhateverPartsItsRowsLieIn) {
  for (int seed = 0; seed < 4; ++seed) {
    RandomData random(seed);
    const TickTable ticks(random, 5, 500);
    const WithConfig small_parts({.memory_limit_bytes = 1 << 20});
    const int64_t length = seed % 2 == 0 ? 10 : 200;
    std::vector<Values> expected;
    std::vector<Constants> entities;
    for (int64_t entity = 2; entity < 6; ++entity) {
      entities.push_back({{"e", arrow::MakeScalar(entity)}});
      for (int64_t start = -200; start < 400; start += length)
        expected.push_back(BucketOf(ticks.model, entity, start, length));
    }
    const Source buckets = ticks.table.Resample({.every = std::to_string(length),
                                                 .aggregates = {{"n", "count()"},
                                                                {"last", "last(v)"},
                                                                {"rise", "increase(v)"},
                                                                {"mean", "time_weighted_mean(v)"}},
                                                 .start = arrow::MakeScalar(-200),
                                                 .end = arrow::MakeScalar(400),
                                                 .entities = entities,
                                                 .fill = Fill::kNull});
    ASSERT_EQ(ValuesIn(*Unwrap(buckets->ToTable())), expected) << seed;
  }
}

TEST(Resample, RefusesASumThatItsTypeCannotHold) {
  const TemporaryFolder folder;
  Table table = CreateSeries(folder / "t");
  table.Append(SourceOf(Series{{0, INT64_MAX}, {1, 1}, {2, -1}}));
  const auto sums = [&](const char* every) {
    return ValuesIn(
        *Unwrap(TimeSeriesTable(table).Resample({every, {{"total", "sum(v)"}}})->ToTable()));
  };
  EXPECT_THAT([&] { sums("2"); }, FailsWith<QueryError>("'total' is too large for the type long"));
  EXPECT_EQ(sums("3"), (std::vector<Values>{{int64_t{0}, INT64_MAX}}));
}

}  // namespace
}  // namespace intarsia
