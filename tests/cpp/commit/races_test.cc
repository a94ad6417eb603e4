// Single races, each arranged to happen at its worst moment.
#include "fixtures.h"
#include "watched_storage.h"

namespace intarsia {
namespace {

class RacesTest : public testing::Test {
 protected:
  // Runs once, just before our first attempt at the commit point.
  void BeforeCommitPoint(const std::function<void()>& action) {
    storage_->before = [action, done = false](const std::string& call, const std::string&) mutable {
      if (call == "CreateIfAbsent" && !std::exchange(done, true)) action();
    };
  }

  Table Rival() const { return Table::Open(root_); }

  void AgeMetadataFiles() const {
    for (const auto& entry : std::filesystem::directory_iterator(root_ + "/metadata")) {
      std::filesystem::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
    }
  }

  TemporaryFolder folder_;
  std::string root_ = folder_ / "table";
  std::shared_ptr<WatchedStorage> storage_ = std::make_shared<WatchedStorage>();
  Table table_ = CreateSeries(root_, storage_);
};

TEST_F(RacesTest, OfTwoWritersOfOneNewKeyTheLoserFailsAndCleansUp) {
  BeforeCommitPoint([&] { Rival().Append(SourceOf({{1, 1}})); });
  EXPECT_THROW(table_.Append(SourceOf({{1, 2}})), DuplicateKeyError);
  EXPECT_EQ(RowsOf(Rival()), (Series{{1, 1}}));
  EXPECT_EQ(LocalStorage()->List(root_ + "/data").size(), 1);
  EXPECT_EQ(table_.version(), 1);
}

TEST_F(RacesTest, OfTwoWritersOfOneBatchTheLoserIsADuplicate) {
  BeforeCommitPoint([&] { Rival().Append(SourceOf({{1, 1}}), {.batch_id = "b\"1"}); });
  EXPECT_TRUE(table_.Append(SourceOf({{1, 1}}), {.batch_id = "b\"1"}).duplicate);
  EXPECT_EQ(Rival().version(), 2);
}

TEST_F(RacesTest, ADeleteRedoesOnlyTheFileThatARivalChanged) {
  table_.Append(SourceOf({{1, 10}, {2, 20}, {3, 30}}));
  table_.Append(SourceOf({{4, 10}, {5, 50}}));
  BeforeCommitPoint([&] { Rival().DeleteWhere("t = 2", DeleteMode::kMergeOnRead); });
  int data_files_written = 0;
  storage_->after = [&](const std::string& call, const std::string& path) {
    if (call == "Create" && path.ends_with(".parquet")) ++data_files_written;
  };
  EXPECT_EQ(table_.DeleteWhere("v = 10"), 2);
  EXPECT_EQ(RowsOf(table_), (Series{{3, 30}, {5, 50}}));
  EXPECT_EQ(data_files_written, 3);
}

TEST_F(RacesTest, TwoFirstAppendsWithColumnsInAnotherOrderBothKeepTheirValues) {
  TimeSeriesOptions options;
  options.index = {"t", "int64"};
  root_ = folder_ / "without-schema";
  Table table = TimeSeriesTable::Create(root_, options, storage_);
  BeforeCommitPoint([&] { Rival().Append(SourceOf({{1, 10}})); });
  table.Append(SourceOf({arrow::field("v", arrow::int64()), arrow::field("t", arrow::int64())},
                        {FromJson(arrow::int64(), "[20]"), FromJson(arrow::int64(), "[2]")}));
  EXPECT_EQ(RowsOf(table), (Series{{1, 10}, {2, 20}}));
}

TEST_F(RacesTest, AnAppendThatLosesToARetypeKeepsItsValues) {
  BeforeCommitPoint([&] { Rival().RetypeColumn("v", arrow::float64()); });
  table_.Append(SourceOf({{1, 10}}));
  EXPECT_EQ(RowsOf(table_), (Series{{1, 10}}));
}

TEST_F(RacesTest, ACommitThatLandsDespiteAnErrorCountsOnce) {
  storage_->after = [](const std::string& call, const std::string& path) {
    if (call == "CreateIfAbsent") throw StorageError("timed out", path);
  };
  EXPECT_EQ(table_.Append(SourceOf({{1, 1}})).committed_version, 2);
  EXPECT_EQ(RowsOf(Rival()), (Series{{1, 1}}));
}

TEST_F(RacesTest, ACallWithNothingToDoRaisesTheHintThatADeadWriterLeftBehind) {
  table_.Append(SourceOf({{1, 1}}), {.batch_id = "a"});
  const std::vector<std::function<void()>> calls = {
      [&] { table_.Append(SourceOf({{1, 1}}), {.batch_id = "a"}); }, [&] { table_.Fold(); },
      [&] { table_.DeleteWhere("t = 9"); }};
  for (const auto& call : calls) {
    LocalStorage()->Replace(root_ + "/metadata/version-hint.text", "1");
    call();
    EXPECT_EQ(ReadVersionHint(root_), 2);
  }
  EXPECT_EQ(Rival().version(), 2);
}

TEST_F(RacesTest, AWriteThatMayStillLandIsUnknownAndNothingIsDeleted) {
  storage_->writes_may_land_later = true;
  BeforeCommitPoint([] { throw StorageError("timed out"); });
  EXPECT_THROW(table_.Append(SourceOf({{1, 1}})), CommitUnknownError);
  EXPECT_EQ(LocalStorage()->List(root_ + "/data").size(), 1);
}

TEST_F(RacesTest, AWriterThatStallsThroughPruningDoesNotClaimTheHole) {
  BeforeCommitPoint([&] {
    Table rival = Rival();
    for (int i = 0; i < 150; ++i) {
      if (i == 149) AgeMetadataFiles();
      rival.SetProperties({{"round", std::to_string(i)}});
    }
    ASSERT_FALSE(std::filesystem::exists(root_ + "/metadata/v2.metadata.json"));
  });
  EXPECT_THROW(table_.Append(SourceOf({{1, 1}})), CommitUnknownError);
  EXPECT_EQ(ReadVersionHint(root_), 151);
  EXPECT_EQ(table_.Append(SourceOf({{2, 2}})).committed_version, 152);
}

TEST_F(RacesTest, AWriterOfADroppedTableDoesNotCommitToItsSuccessor) {
  storage_->after = [&, done = false](const std::string& call, const std::string& path) mutable {
    if (call != "SyncFolder" || !path.ends_with("metadata") || std::exchange(done, true)) return;
    std::filesystem::remove_all(root_);
    CreateSeries(root_);
  };
  EXPECT_THAT([&] { table_.Append(SourceOf({{1, 1}})); },
              FailsWith<ConflictError>("replaced by another"));
  EXPECT_EQ(Rival().version(), 1);
}

TEST_F(RacesTest, ManifestsStayFewAsAppendsPileUp) {
  Series expected;
  for (int64_t t = 0; t < 200; ++t) table_.Append(SourceOf({{t, expected[t] = t}}));
  int manifests_read = 0;
  storage_->after = [&](const std::string& call, const std::string& path) {
    if (call == "Open" && path.ends_with(".avro")) ++manifests_read;
  };
  EXPECT_EQ(RowsOf(Table::Open(root_, storage_)), expected);
  EXPECT_LE(manifests_read, 25);
}

}  // namespace
}  // namespace intarsia
