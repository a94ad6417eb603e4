#include "base/settings.h"
#include "series/ticks.h"

namespace intarsia {
namespace {

std::vector<Values> RowsInOrder(const Ticks& model) {
  std::vector<Values> rows;
  for (const auto& tick : model) rows.push_back(RowOf(tick));
  return rows;
}

TEST(OrderedStream, GivesOverlappingFilesInKeyOrder) {
  for (int seed = 0; seed < 8; ++seed) {
    RandomData random(seed);
    TickTable ticks(random, 1 + seed, 400);
    ASSERT_EQ(ValuesIn(*ticks.table.NewScan({.order = RowOrder::kKey}).ToTable()),
              RowsInOrder(ticks.model));

    std::erase_if(ticks.model, [](const auto& tick) {
      const auto [entity, index, sequence] = tick.first;
      return entity != 3 || index < -100 || index >= 400;
    });
    const Scan range =
        ticks.table.NewScan({.order = RowOrder::kKey,
                             .entities = std::vector{Constants{{"e", arrow::MakeScalar(3)}}},
                             .start = arrow::MakeScalar(-100),
                             .end = arrow::MakeScalar(400)});
    ASSERT_EQ(ValuesIn(*range.ToTable()), RowsInOrder(ticks.model));
    ASSERT_EQ(range.Count(), ticks.model.size());
  }
}

TEST(OrderedStream, GoesThroughScratchSpaceWhenTooMuchOverlaps) {
  RandomData random(1);
  TickTable ticks(random, 40, 3000);
  const WithConfig small({.memory_limit_bytes = 1 << 20});
  const int64_t spilled = Count().bytes_spilled;
  EXPECT_EQ(ValuesIn(*ticks.table.NewScan({.order = RowOrder::kKey}).ToTable()),
            RowsInOrder(ticks.model));
  EXPECT_GT(Count().bytes_spilled, spilled);

  // Merging takes the same way, and its one file is then in order as it lies.
  ticks.table.Optimize();
  ASSERT_EQ(ticks.table.NewScan().Files().size(), 1);
  EXPECT_EQ(ValuesIn(*ticks.table.NewScan().ToTable()), RowsInOrder(ticks.model));
}

}  // namespace
}  // namespace intarsia
