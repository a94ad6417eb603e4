// Every operation that writes, with a rival that wins each of its first attempts at a commit.

#include "base/text.h"
#include "faults/judge.h"
#include "faults/operations.h"
#include "faults/simulated_storage.h"
#include "faults/simulated_world.h"

namespace intarsia {
namespace {

constexpr int kStrikes = 4;

// Its rows lie in a partition that no operation names, so what must remain is known by hand.
void Strike(Machine& machine, int number, Series& rows) {
  const SimulatedWorld world(kRivalMinute + number);
  Table table = Table::Open(kRoot, std::make_shared<SimulatedStorage>(machine));
  table.Append(SourceOf({{200 + number, rows[200 + number] = number}}));
  if (number % 2 == 1) table.Optimize();
  if (number == 2) table.UpdateWhere("t = 200", {{"v", arrow::MakeScalar(rows[200] = -1)}});
}

class RepeatedRivalsTest : public testing::TestWithParam<Operation> {};

TEST_P(RepeatedRivalsTest, TheOperationAndEveryRivalKeepTheirRows) {
  const Operation& operation = GetParam();
  const WithConfig config({.threads = 1, .on_warning = [](const std::string&) {}});
  Machine machine;
  const auto storage = std::make_shared<SimulatedStorage>(machine);
  {
    const SimulatedWorld world(kSetupMinute);
    operation.prepare(storage);
  }
  const SimulatedWorld world(kOperationMinute);
  std::optional<Table> table = Table::Open(kRoot, storage);
  Series expected = RowsOf(*table);
  Series rivals;
  int strikes = 0;
  storage->before = [&](const StorageCall& call) {
    if (call.name == "CreateIfAbsent" && strikes < kStrikes) Strike(machine, strikes++, rivals);
  };
  try {
    operation.run(table, storage);
    expected = operation.result.value();
    // The second rival merges all files, which leaves nothing for these to commit.
    const bool is_done_by_rival =
        operation.name == "Optimize" || operation.name.starts_with("Fold");
    EXPECT_EQ(strikes, is_done_by_rival ? 2 : kStrikes);
  } catch (const ConflictError& error) {
    EXPECT_TRUE(operation.may_conflict) << error.what();
  }
  if (!operation.name.starts_with("Rollback")) expected.merge(rivals);
  table = Table::Open(kRoot, storage);
  EXPECT_EQ(RowsOf(*table), expected);
  EXPECT_NE(RequireRightPairs(*table), " stale");
  EXPECT_TRUE(table->Verify(/*deep=*/true).ok);
}

// These have no table that a rival could write to, or make no commit.
std::vector<Operation> RacedOperations() {
  const std::set<std::string> others = {"Create", "Drop", "UndoCreate", "Relocate", "Vacuum"};
  std::vector<Operation> operations = Operations();
  std::erase_if(operations, [&](const Operation& one) { return others.contains(one.name); });
  return operations;
}

INSTANTIATE_TEST_SUITE_P(Operations, RepeatedRivalsTest, testing::ValuesIn(RacedOperations()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace intarsia
