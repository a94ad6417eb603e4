#include "fixtures.h"

namespace intarsia {
namespace {

TEST(ScanTest, NarrowKeepsTheFilterAndSelectReplacesIt) {
  const TemporaryFolder folder;
  Table table = CreateSeries(folder / "table");
  table.Append(SourceOf(Series{{1, 10}, {2, 20}, {3, 30}}));
  const Scan late = table.NewScan({.filter = "t > 1"});
  const std::vector<std::string> columns = {"v"};
  EXPECT_EQ(late.Narrow(columns, "v < 30").Count(), 1);
  EXPECT_EQ(late.Narrow(columns, std::nullopt).Count(), 2);
  EXPECT_EQ(late.Select(columns, "v <= 30").Count(), 3);
}

}  // namespace
}  // namespace intarsia
