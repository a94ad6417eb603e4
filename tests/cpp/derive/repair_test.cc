// Derived columns on a random table of ticks, against a plain model.
#include "base/settings.h"
#include "base/text.h"
#include "series/ticks.h"

namespace intarsia {
namespace {

using Cell = std::optional<int64_t>;

Value AsValue(const Cell& cell) { return cell ? Value(*cell) : Value(); }

// The rows with `sum`, `back` and `late`, each worked out from all earlier rows.
std::vector<Values> Expected(const Ticks& model) {
  std::vector<Values> rows;
  std::vector<std::tuple<int64_t, Cell, Cell>> earlier;  // Of the entity: t, v and sum.
  for (const auto& tick : model) {
    const auto [entity, t, sequence] = tick.first;
    if (!rows.empty() && rows.back()[0] != Value(entity)) earlier.clear();
    int64_t late = 0;
    Cell sum = tick.second;
    for (size_t i = 0; i < earlier.size(); ++i) {
      const auto& [then, v, its_sum] = earlier[i];
      if (then > t - 20 && v) sum = sum.value_or(0) + *v;
      if (then >= t - 9 && then < t && i > 0 && std::get<1>(earlier[i - 1])) ++late;
    }
    const Cell back = earlier.size() < 3 ? Cell() : std::get<2>(earlier[earlier.size() - 3]);
    Values& row = rows.emplace_back(RowOf(tick));
    row.insert(row.end(), {AsValue(sum), AsValue(back), late});
    earlier.emplace_back(t, tick.second, sum);
  }
  return rows;
}

class RepairTest : public testing::TestWithParam<UpdateMode> {
 protected:
  void Define() {
    ticks_.table.SetProperties(
        {{"intarsia.repair-mode", GetParam() == UpdateMode::kPatch ? "patch" : "rewrite"}});
    ticks_.table.Derive({{{"sum", "rolling_sum(v, 20)"},
                          {"back", "lag(sum, 3)"},
                          {"late", "rolling_count(lag(v), 9, 'left')"}},
                         GetParam()});
  }

  void Upsert(Table& table, int64_t count) {
    std::vector<Values> rows;
    Ticks some;
    while (std::ssize(some) < count) {
      const TickKey key(random_.Between(0, 5), random_.Between(-500, 900), random_.Between(0, 1));
      some[key] = ticks_.model[key] = random_.OneIn(4) ? Cell() : random_.Between(0, 99);
    }
    for (const auto& tick : some) rows.push_back(RowOf(tick));
    table.Upsert(SourceOfRows({"e", "t", "s", "v"}, rows), {.mode = GetParam()});
  }

  void Delete(Table& table, DeleteMode mode) {
    const int64_t v = random_.Between(0, 99);
    table.DeleteWhere(Cat("v = ", v), mode);
    std::erase_if(ticks_.model, [&](const auto& tick) { return tick.second == v; });
  }

  void ExpectRight() const {
    const ScanOptions all{.columns = {{"e", "t", "s", "v", "sum", "back", "late"}}};
    std::vector<Values> rows = ValuesIn(*ticks_.table.NewScan(all).ToTable());
    std::ranges::sort(rows);
    ASSERT_TRUE(rows == Expected(ticks_.model));
  }

  RandomData& random() { return random_; }
  TimeSeriesTable& table() { return ticks_.table; }
  Ticks& model() { return ticks_.model; }

 private:
  RandomData random_{7};
  TickTable ticks_{random_, 5, 300};
};

TEST_P(RepairTest, EveryCellIsRightAfterEachChange) {
  const WithConfig config({.memory_limit_bytes = 1 << 20});
  Define();
  for (int step = 0; step < 12; ++step) {
    ExpectRight();
    Upsert(table(), random().Between(1, 40));
    ExpectRight();
    Delete(table(), step % 2 == 0 ? DeleteMode::kMergeOnRead : DeleteMode::kCopyOnWrite);
    if (step == 7) table().Optimize();
  }
  ExpectRight();
  EXPECT_TRUE(table().Derive().rows_computed.at("sum") == 0);
}

TEST_P(RepairTest, ACorrectionComputesOnlyTheCellsInItsReach) {
  std::vector<Values> rows;
  for (int64_t t = 0; t < 1000; ++t) rows.push_back({int64_t{99}, t, int64_t{0}, t});
  table().Append(SourceOfRows({"e", "t", "s", "v"}, rows));
  Define();
  const int64_t before = Count().cells_computed;
  table().UpdateWhere("e = 99 AND t = 500", {{"v", arrow::MakeScalar(int64_t{-1})}}, GetParam());
  EXPECT_EQ(Count().cells_computed - before, 20 + 20 + 9);
}

// The function runs inside each attempt, so it is where a rival can strike.
TEST_P(RepairTest, ADefinitionThatLosesRacesRepairsWhatItsRivalsChanged) {
  int strikes = 0;
  int64_t rows_seen = 0;
  const Compute copy = [&](const BatchPtr& batch) {
    Table rival = Table::Open(table().root());
    rows_seen += batch->num_rows();
    if (++strikes <= 3) Upsert(rival, 2);
    return Unwrap(batch->RenameColumns({"copy"}));
  };
  table().Derive({{{"sum", "rolling_sum(v, 20)"},
                   {"back", "lag(sum, 3)"},
                   {"late", "rolling_count(lag(v), 9, 'left')"},
                   {"copy", std::nullopt, DerivedFunction{copy, {"sum"}, arrow::int64(), "1"}}},
                  GetParam()});
  ExpectRight();
  for (const Values& row : ValuesIn(*table().NewScan({.columns = {{"sum", "copy"}}}).ToTable()))
    ASSERT_EQ(row[0], row[1]);
  EXPECT_GE(strikes, 2);
  EXPECT_LT(rows_seen, 2 * std::ssize(model()));
}

INSTANTIATE_TEST_SUITE_P(Modes, RepairTest,
                         testing::Values(UpdateMode::kRewrite, UpdateMode::kPatch));

}  // namespace
}  // namespace intarsia
