// What the sweeps do not ask of an erase: that the traces are gone, whatever happened on the way.
#include "base/text.h"
#include "faults/simulated_world.h"
#include "faults/sweeps.h"
#include "stride.h"

namespace intarsia {
namespace {

class EraseFaultsTest : public testing::Test {
 protected:
  // The row at 100 is in a patch, a tag, its neighbour's derived cell and a killed writer's file.
  EraseFaultsTest() {
    const SimulatedWorld world(kSetupMinute);
    const auto storage = std::make_shared<SimulatedStorage>(start_);
    OperationNamed("FirstAppend").prepare(storage);
    Table table = Table::Open(kRoot, storage);
    table.Append(SourceOf({{1, 10}, {2, 20}}));
    table.Append(SourceOf({{100, 5}, {500, 7}}));
    table.Derive({.columns = {{"pair", "rolling_sum(v, 2 ROWS)"}}});
    table.Tag("both");
    table.UpdateWhere("t = 100", {{"v", arrow::MakeScalar(6)}}, UpdateMode::kPatch);
    const std::string path = table.NewScan({.filter = "t = 100"}).Files().at(0).path;
    storage->Replace(path + "-cut.parquet", storage->ReadAll(path).substr(0, 100));
    start_.disk.SyncAll();
  }

  static void EraseOn(Machine& machine, int minute,
                      const std::function<void(const StorageCall&)>& before = nullptr) {
    const SimulatedWorld world(minute);
    const auto storage = std::make_shared<SimulatedStorage>(machine);
    Table table = Table::Open(kRoot, storage);
    storage->before = before;
    table.Erase("t = 100");
  }

  // The row has a partition of its own. It looks at what a power cut would leave.
  static void ExpectNoTrace(const Machine& machine, const std::string& when) {
    Machine restarted{machine.disk.AfterCrash(Unsynced::kDropped)};
    EXPECT_THAT(restarted.disk.Files(),
                testing::Each(testing::Not(
                    testing::AnyOf(testing::HasSubstr("=100/"), testing::HasSubstr("/erasing/")))))
        << when;
    const SimulatedWorld world(kCheckMinute);
    const Table table = Table::Open(kRoot, std::make_shared<SimulatedStorage>(restarted));
    for (const SnapshotInfo& state : table.History())
      EXPECT_FALSE(RowsOf(table, {.snapshot_id = state.snapshot_id}).contains(100)) << when;
    EXPECT_TRUE(table.Verify(/*deep=*/true).ok) << when;
  }

  const WithConfig one_thread_{{.threads = 1}};
  Machine start_;
};

TEST_F(EraseFaultsTest, RunAgainAfterACrashAtAnyCallItFinishes) {
  std::vector<SimulatedDisk> disks;
  Machine machine = start_;
  EraseOn(machine, kOperationMinute, [&](const StorageCall&) {
    if (disks.empty() || disks.back().Fingerprint() != machine.disk.Fingerprint())
      disks.push_back(machine.disk);
  });
  ExpectNoTrace(machine, "with no crash");
  for (size_t i = 0; i < disks.size() && !HasFailure(); i += SweepStride()) {
    for (const Unsynced fate : {Unsynced::kKept, Unsynced::kDropped}) {
      Machine restarted{disks[i].AfterCrash(fate)};
      EraseOn(restarted, kRetryMinute);
      ExpectNoTrace(restarted, Cat("after change ", i));
    }
  }
}

TEST_F(EraseFaultsTest, ARivalThatGoesBackBetweenItsCommitsIsErasedToo) {
  const std::vector<std::function<void(Table&)>> rivals = {
      [](Table& t) { t.Rollback({.version = 3}); }, [](Table& t) { t.Tag("late", 3); },
      [](Table& t) { t.Tag("patched", 6); },
      [](Table& t) {
        t.Rollback({.version = 6});
        t.Append(SourceOf({{7, 70}}));
      }};
  for (const auto& rival : rivals) {
    Machine machine = start_;
    bool has_come = false;
    EraseOn(machine, kOperationMinute, [&](const StorageCall& call) {
      if (call.path.find("/erasing/") == std::string::npos || std::exchange(has_come, true)) return;
      const SimulatedWorld world(kRivalMinute);
      Table table = Table::Open(kRoot, std::make_shared<SimulatedStorage>(machine));
      rival(table);
    });
    EXPECT_TRUE(has_come);
    ExpectNoTrace(machine, "after a rival");
  }
}

}  // namespace
}  // namespace intarsia
