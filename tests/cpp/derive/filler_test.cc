// Rows that come after all stored ones get their derived cells while they are written.
#include "base/settings.h"
#include "series/ticks.h"

namespace intarsia {
namespace {

struct Layout {
  int64_t entities;
  int64_t times;  // In each append.
  int64_t group_rows;
  bool is_in_key_order;
};

int64_t ValueOf(int64_t entity, int64_t t) { return ((entity * 31) + (t * t)) % 101; }

Source Rows(const Layout& layout, int64_t first_time) {
  std::vector<Values> rows;
  for (int64_t t = first_time; t < first_time + layout.times; ++t) {
    for (int64_t entity = 0; entity < layout.entities; ++entity)
      rows.push_back({entity, t, ValueOf(entity, t), t % 7});
  }
  if (layout.is_in_key_order) std::ranges::sort(rows);
  return SourceOfRows({"e", "t", "v", "w"}, rows);
}

Values Expected(int64_t entity, int64_t t) {
  const auto sum_at = [&](int64_t end) {
    int64_t sum = 0;
    for (int64_t then = std::max<int64_t>(0, end - 4); then <= end; ++then)
      sum += 2 * ValueOf(entity, then);
    return sum;
  };
  const int64_t v = ValueOf(entity, t);
  return {entity,
          t,
          v,
          t % 7,
          2 * v,
          (2 * v) + entity,
          sum_at(t),
          sum_at(t) - (t % 7),
          t == 0 ? Value() : sum_at(t - 1) - ((t - 1) % 7)};
}

class FillerTest : public testing::TestWithParam<Layout> {};

TEST_P(FillerTest, EachCellIsRightAndComputedOnce) {
  const Layout& layout = GetParam();
  const TemporaryFolder folder;
  TimeSeriesTable table = TimeSeriesTable::Create(
      folder / "t",
      {.index = {.index_column = "t", .index_type = "int64", .entity_columns = {"e"}}});
  table.Append(Rows(layout, 0));
  table.Derive({{{"twice", "2 * v"},
                 {"apart", "twice + e"},
                 {"sum", "rolling_sum(twice, 5)"},
                 {"less", "sum - w"},
                 {"before", "lag(less)"}}});

  const int64_t computed = Count().cells_computed;
  table.Append(Rows(layout, layout.times), {.max_rows_per_row_group = layout.group_rows});
  EXPECT_EQ(Count().cells_computed - computed, 5 * layout.entities * layout.times);

  const ScanOptions all{
      .columns = {{"e", "t", "v", "w", "twice", "apart", "sum", "less", "before"}}};
  std::vector<Values> rows = ValuesIn(*table.NewScan(all).ToTable());
  std::ranges::sort(rows);
  ASSERT_EQ(std::ssize(rows), 2 * layout.entities * layout.times);
  for (int64_t i = 0; i < std::ssize(rows); ++i)
    ASSERT_EQ(rows[i], Expected(i / (2 * layout.times), i % (2 * layout.times)));
}

// Row groups that are shorter than a window, that cut entities, and that are longer than the
// stretches in which rows are gathered.
INSTANTIATE_TEST_SUITE_P(Layouts, FillerTest,
                         testing::Values(Layout{3, 20, 1, false}, Layout{3, 20, 3, true},
                                         Layout{500, 1, 64, false}, Layout{7, 300, 1000, false},
                                         Layout{3, 50'000, 140'000, false}));

}  // namespace
}  // namespace intarsia
