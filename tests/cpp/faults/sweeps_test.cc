// Every operation that writes, with an error, a crash and a rival at each of its storage calls.
#include "faults/sweeps.h"

#include "storage/paths.h"

namespace intarsia {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class SweepsTest : public testing::TestWithParam<Operation> {
 protected:
  void Expect(const Findings& findings) {
    for (const std::string& problem : findings.problems) ADD_FAILURE() << problem;
    // The totals in docs/guarantees.md are the sums of these.
    RecordProperty("faults", static_cast<int>(faults_ += findings.faults));
  }
  void TearDown() override { EXPECT_GT(faults_, 0); }

 private:
  int64_t faults_ = 0;
};

TEST_P(SweepsTest, AnErrorAtAnyCallLeavesTheStateBeforeOrAfter) {
  Expect(Sweeps(GetParam(), {}).Errors());
  Expect(Sweeps(GetParam(), {.on_object_store = true}).Errors());
}

TEST_P(SweepsTest, ACrashAtAnyCallLeavesTheStateBeforeOrAfter) {
  Expect(Sweeps(GetParam(), {}).Crashes());
}

TEST_P(SweepsTest, ARivalAtAnyCallGivesASerialOrderOrAConflict) {
  Sweeps sweeps(GetParam(), {});
  for (const Rival& rival : Rivals()) Expect(sweeps.Race(rival));
}

INSTANTIATE_TEST_SUITE_P(Operations, SweepsTest, testing::ValuesIn(Operations()),
                         testing::PrintToStringParamName());

class ErasingRivalTest : public SweepsTest {};

TEST_P(ErasingRivalTest, AtAnyCallItGivesASerialOrderOrAConflict) {
  Expect(Sweeps(GetParam(), {}).Race(ErasingRival()));
}

INSTANTIATE_TEST_SUITE_P(Operations, ErasingRivalTest,
                         testing::Values(OperationNamed("Append"), OperationNamed("Overwrite"),
                                         OperationNamed("UpsertThatRepairs"),
                                         OperationNamed("Fold"), OperationNamed("Rollback")),
                         testing::PrintToStringParamName());

TEST(SweptOperationsTest, SomeExtendTheirFiles) {
  for (const char* name : {"Extend", "FoldThatExtends", "Derive"}) {
    EXPECT_THAT(Sweeps(OperationNamed(name), {}).calls(),
                Contains(testing::Field(&StorageCall::name, "CreateFrom")));
  }
}

// The sweeps must notice an engine that is broken on purpose.
class CanaryTest : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("INTARSIA_FAULT_STRIDE") != nullptr)
      GTEST_SKIP() << "Canaries need every fault.";
  }
};

TEST_F(CanaryTest, WithAnyOneSyncRemovedTheCrashSweepFails) {
  const Operation& append = OperationNamed("FirstAppend");
  const std::vector<StorageCall> calls = Sweeps(append, {}).calls();
  int syncs = 0;
  for (const StorageCall& removed : calls) {
    // A torn hint is ignored.
    if (!removed.is_sync() || BaseName(removed.path) == "version-hint.text") continue;
    ++syncs;
    Sweeps sweeps(append, {.skips = [&](const StorageCall& call) {
                    return call.number == removed.number && call.is_sync();
                  }});
    EXPECT_THAT(sweeps.Crashes().problems, Not(IsEmpty())) << removed.name << " " << removed.path;
  }
  // A data file, a manifest, their list, the metadata; four folders before the commit, one after.
  EXPECT_EQ(syncs, 9);
}

TEST_F(CanaryTest, WithCleanupAfterAnUnknownCommitTheErrorSweepFails) {
  Operation careless = OperationNamed("FirstAppend");
  careless.run = [run = careless.run](std::optional<Table>& table, const StoragePtr& storage) {
    try {
      run(table, storage);
    } catch (const CommitUnknownError&) {
      const std::string folder = kRoot + std::string("/metadata/");
      for (const std::string& name : storage->List(NormalizePath(folder))) {
        if (name.ends_with(".avro")) storage->Delete(folder + name);
      }
      throw;
    }
  };
  EXPECT_THAT(Sweeps(careless, {}).Errors().problems, Contains(HasSubstr("is missing")));
}

TEST_F(CanaryTest, WithACommitPointThatOverwritesTheRivalSweepFails) {
  Operation careless = OperationNamed("Append");
  careless.run = [run = careless.run](std::optional<Table>& table, const StoragePtr& storage) {
    auto& simulated = dynamic_cast<SimulatedStorage&>(*storage);
    simulated.before = [&simulated, rival = simulated.before](const StorageCall& call) {
      if (rival) rival(call);
      if (call.name == "CreateIfAbsent") simulated.machine().disk.Delete(call.path);
    };
    run(table, storage);
  };
  EXPECT_THAT(Sweeps(careless, {}).Race(Rivals()[0]).problems,
              Contains(HasSubstr("no serial order")));
}

}  // namespace
}  // namespace intarsia
