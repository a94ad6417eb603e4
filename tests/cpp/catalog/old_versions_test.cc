// Pruning metadata files in a burst of commits.
#include <gtest/gtest.h>

#include "base/text.h"
#include "faults/operations.h"
#include "faults/simulated_storage.h"
#include "faults/simulated_world.h"
#include "fixtures.h"

namespace intarsia {
namespace {

class OldVersionsTest : public testing::TestWithParam<bool> {
 protected:
  void Burst(int commits) {
    Table table = Table::Open(kRoot, std::make_shared<SimulatedStorage>(machine_));
    for (int i = 0; i < commits; ++i) table.SetProperties({{"round", std::to_string(i)}});
  }

  int64_t FullFiles() const {
    return std::ranges::count_if(machine_.disk.Files(), [&](const std::string& path) {
      return path.ends_with(".metadata.json") && machine_.disk.Stat(path)->size_bytes > 0;
    });
  }

  const WithConfig config_{{.threads = 1}};
  SimulatedWorld world_{0};
  Machine machine_{.is_object_store = GetParam()};
  std::shared_ptr<SimulatedStorage> storage_ = std::make_shared<SimulatedStorage>(machine_);
  Table table_ = CreateSeries(kRoot, storage_);
};

TEST_P(OldVersionsTest, ABurstLeavesAHundredOldFiles) {
  Burst(130);
  EXPECT_EQ(FullFiles(), 101);
  table_.Refresh();
  EXPECT_EQ(table_.NewScan({.version = 31}).Count(), 0);
  EXPECT_THAT([&] { table_.NewScan({.version = 30}); }, FailsWith<InputError>("no longer kept"));

  world_.Advance(11 * 60'000);
  Burst(1);
  EXPECT_FALSE(machine_.disk.Stat(Cat(kRoot, "/metadata/v30.metadata.json")));
}

TEST_P(OldVersionsTest, AWriterThatStallsAtItsCommitPointDoesNotFallIntoTheHole) {
  bool has_stalled = false;
  storage_->before = [&](const StorageCall& call) {
    if (call.name == "CreateIfAbsent" && !std::exchange(has_stalled, true)) Burst(130);
  };
  Writer writer = table_.NewWriter({.maintain = false});
  writer.Write(SourceOf({{1, 1}}));
  try {
    writer.Flush();
  } catch (const CommitUnknownError&) {
    // A store may have carried out a request that seemed to fail, and an emptied file cannot tell.
    EXPECT_TRUE(GetParam());
  }
  EXPECT_EQ(writer.Flush(), 132);
  EXPECT_EQ(RowsOf(Table::Open(kRoot, storage_)), (Series{{1, 1}}));
}

TEST_P(OldVersionsTest, ExpiryReclaimsTheFilesOfExpiredStates) {
  for (int t = 0; t < 40; ++t) {
    world_.Advance(10);
    table_.Append(SourceOf({{t, t}}));
  }
  table_.ExpireSnapshots({.keep_last = 1});
  EXPECT_EQ(FullFiles(), 11);
}

TEST_P(OldVersionsTest, AnExpiryWithNothingToCommitPrunesToo) {
  table_.SetProperties({{"write.metadata.previous-versions-max", "100"}});
  {
    // A commit that is under way keeps the others from deleting young files.
    const auto lock = storage_->TryLock(Cat(kRoot, "/metadata"), LockMode::kShared);
    Burst(130);
  }
  EXPECT_EQ(FullFiles(), GetParam() ? 101 : 132);
  EXPECT_EQ(table_.ExpireSnapshots().committed_version, 132);
  EXPECT_EQ(FullFiles(), 101);
}

INSTANTIATE_TEST_SUITE_P(OnStore, OldVersionsTest, testing::Bool());

}  // namespace
}  // namespace intarsia
