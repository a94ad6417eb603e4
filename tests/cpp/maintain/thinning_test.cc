// The history of a writer's flushes, on a simulated clock.
#include <gtest/gtest.h>

#include <arrow/compute/api.h>
#include <nlohmann/json.hpp>
#include "base/status.h"
#include "base/text.h"
#include "faults/operations.h"
#include "faults/simulated_storage.h"
#include "faults/simulated_world.h"
#include "fixtures.h"

namespace intarsia {
namespace {

constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kHourMs = 60 * kMinuteMs;

class ThinningTest : public testing::Test {
 protected:
  ThinningTest() { world_.Advance(kHourMs - (NowMs() % kHourMs)); }

  // Each flush adds a row, and sets the first one again. The writer does the upkeep.
  void Flush(int count, int64_t pause_ms = 1000) {
    for (int i = 0; i < count; ++i) {
      const Series rows = {{0, next_}, {next_, next_}};
      writer_.Write(SourceOf(rows));
      for (const auto& [t, v] : rows) rows_[t] = v;
      ++next_;
      writer_.Flush();
      world_.Advance(pause_ms);
    }
  }

  Table Open() { return Table::Open(kRoot, std::make_shared<SimulatedStorage>(machine_)); }

  int64_t FilesIn(const char* folder) const {
    return std::ranges::count_if(machine_.disk.Files(), [&](const std::string& path) {
      return path.starts_with(Cat(kRoot, "/", folder));
    });
  }

  const WithConfig config_{
      {.threads = 1, .on_warning = [](const Message& text) { ADD_FAILURE() << text; }}};
  SimulatedWorld world_{0};
  Machine machine_;
  Table table_ = CreateSeries(kRoot, std::make_shared<SimulatedStorage>(machine_));
  Writer writer_ = table_.NewWriter({.duplicates = Duplicates::kLast, .mode = UpdateMode::kPatch});
  Series rows_;
  int64_t next_ = 1;
};

TEST_F(ThinningTest, KeepsTheNewestHundredAndTheLastStateOfEachHour) {
  Flush(59, kMinuteMs);
  Flush(1, 0);
  const Series at_one = rows_;
  const int64_t hour_ms = NowMs() + kMinuteMs;
  world_.Advance(kMinuteMs);
  Flush(140);
  table_.Maintain();
  EXPECT_EQ(table_.History().size(), 101);
  EXPECT_EQ(RowsOf(table_, {.as_of_ms = hour_ms - 1}), at_one);
  EXPECT_THAT([&] { table_.NewScan({.as_of_ms = hour_ms + 1000}); },
              FailsWith<InputError>(
                  Cat("nearest kept states are version ", *table_.History()[0].version, ", ")));
  EXPECT_EQ(RowsOf(table_), rows_);
  EXPECT_TRUE(table_.Verify(/*deep=*/true).ok);
}

TEST_F(ThinningTest, KeepsTheStatesAroundEveryOtherCommitButNotThePatchesBetween) {
  Flush(5);
  const Series before_mistake = rows_;
  const uint64_t mistake =
      Open().UpdateWhere("t > 0", {{"v", arrow::MakeScalar(int64_t{-1})}}).committed_version;
  Flush(5);
  const uint64_t before_property = Open().SetProperties({{"owner", "weather"}}) - 1;
  Flush(5);
  Open().Tag("kept", table_.version());
  Flush(250);
  table_.Maintain();

  EXPECT_LE(table_.History().size(), 100 + 7);
  EXPECT_LT(nlohmann::json::parse(table_.metadata_json())["snapshots"].size(), 219);
  EXPECT_EQ(RowsOf(table_, {.filter = "v = -1", .version = mistake}).size(), 5);
  EXPECT_EQ(RowsOf(table_, {.version = before_property}).at(0), 10);
  EXPECT_EQ(RowsOf(table_, {.version = before_property + 1}).at(0), 10);
  EXPECT_EQ(RowsOf(table_, {.tag = "kept"}).at(0), 15);
  table_.Rollback({.version = mistake - 1});
  EXPECT_EQ(RowsOf(table_), before_mistake);
  EXPECT_TRUE(table_.Verify(/*deep=*/true).ok);
}

TEST_F(ThinningTest, AMistakeJustAfterAThinningIsUndoneByTheVersionBeforeIt) {
  Flush(110);
  table_.ExpireSnapshots();
  const Series before = rows_;
  Open().DeleteWhere("t > 0");
  const uint64_t mistake = table_.Refresh();
  Flush(150);
  EXPECT_EQ(RowsOf(table_, {.version = mistake - 1}), before);
}

TEST_F(ThinningTest, AHandleTagsItsOwnStateAfterThatWasThinned) {
  Flush(5);
  Table old = Open();
  const Series then = rows_;
  Flush(170);
  ASSERT_THROW(table_.NewScan({.version = old.version()}), InputError);
  old.Tag("then");
  world_.Advance(2 * kHourMs);
  Flush(60);
  EXPECT_EQ(RowsOf(table_, {.tag = "then"}), then);
  EXPECT_TRUE(table_.Verify(/*deep=*/true).ok);
}

TEST_F(ThinningTest, NothingIsThinnedWhereTheTableSaysSo) {
  Flush(1);
  for (const auto& [key, value] :
       Properties{{"intarsia.thin-history", "false"},
                  {"gc.enabled", "false"},
                  {"intarsia.keep-snapshots-until", "2100-01-01T00:00:00Z"}}) {
    table_.SetProperties({{key, value}});
    Flush(60);
    table_.Maintain();
    EXPECT_GE(table_.History().size(), rows_.size() - 1) << key;
    table_.SetProperties({{key, std::nullopt}});
  }
  table_.Maintain();
  EXPECT_LT(table_.History().size(), 110);
}

TEST_F(ThinningTest, KeepLastCountsAcrossTheHoles) {
  Flush(3, kHourMs);
  Flush(130);
  table_.Maintain();
  ASSERT_EQ(table_.History().size(), 103);
  table_.ExpireSnapshots({.keep_last = 102});
  EXPECT_EQ(table_.History().size(), 102);
  table_.ExpireSnapshots({.keep_last = 1});
  EXPECT_FALSE(table_.properties().contains("intarsia.kept-states"));
  EXPECT_EQ(nlohmann::json::parse(table_.metadata_json())["refs"].size(), 1);
}

TEST_F(ThinningTest, AReaderHasAnHourWhichAVacuumRespectsAndThenItsFilesGo) {
  Flush(10);
  const Series seen = rows_;
  const Table reader = Open();
  Flush(170);
  world_.Advance(55 * kMinuteMs);
  table_.Maintain();
  table_.Vacuum(NowMs(), /*apply=*/true);
  EXPECT_EQ(RowsOf(reader), seen);

  world_.Advance(61 * kMinuteMs);
  table_.Maintain();
  EXPECT_THROW(RowsOf(reader), CorruptTableError);
  EXPECT_EQ(FilesIn("_intarsia/expired"), 0);
  EXPECT_THAT(table_.Vacuum(NowMs()).files, testing::IsEmpty());
}

TEST_F(ThinningTest, AnUpdateRebasesFromAThinnedVersion) {
  Flush(10);
  const uint64_t version = table_.version();
  Flush(250);
  ASSERT_THROW(table_.NewScan({.version = version}), InputError);
  EXPECT_THAT([&] { Open().SetColumns(SourceOf({{0, -1}}), {.expected_version = version}); },
              FailsWith<ConflictError>("changed the column 'v' of the row t=0"));
  Open().SetColumns(SourceOf({{3, -3}}), {.expected_version = version});
  Open().UpdateRows(
      SourceOf({{4, -4}}),
      {.columns = {"v"}, .expected_version = version, .on_conflict = OnConflict::kRebase});
  EXPECT_EQ(RowsOf(Open(), {.filter = "v < 0"}), (Series{{3, -3}, {4, -4}}));
}

TEST_F(ThinningTest, ABackfillThatTakesHoursFinishesAndComputesEachRowOnce) {
  Flush(10);
  int64_t rows_seen = 0;
  const Compute negate = [&](const BatchPtr& batch) {
    if (std::exchange(rows_seen, rows_seen + batch->num_rows()) == 0) Flush(300, kMinuteMs);
    return arrow::RecordBatch::Make(
        arrow::schema({arrow::field("v", arrow::int64())}), batch->num_rows(),
        {Unwrap(arrow::compute::CallFunction("negate", {batch->column(0)})).make_array()});
  };
  Open().Backfill(negate, {.reads = {"t"}, .columns = {"v"}});
  EXPECT_EQ(rows_seen, 11);
  for (int64_t t = 1; t <= 10; ++t) rows_[t] = -t;
  EXPECT_EQ(RowsOf(Open()), rows_);
  EXPECT_EQ(FilesIn("_intarsia/leases"), 0);
}

TEST_F(ThinningTest, TheLeaseOfAKilledProcessLapses) {
  Flush(160);
  world_.Advance(70 * kMinuteMs - 1);
  Flush(1, 0);
  const std::string lease = Cat(kRoot, "/_intarsia/leases/", NowMs() - 2 * kHourMs, "-1");
  table_.Maintain();
  const int64_t records = FilesIn("_intarsia/expired");
  world_.Advance(50 * kMinuteMs);
  SimulatedStorage(machine_).Replace(lease, "");
  world_.Advance(11 * kMinuteMs);
  table_.Maintain();
  ASSERT_GT(records, 0);
  EXPECT_GE(FilesIn("_intarsia/expired"), records);

  world_.Advance(5 * kMinuteMs);
  table_.Maintain();
  EXPECT_EQ(FilesIn("_intarsia/expired") + FilesIn("_intarsia/leases"), 0);
}

TEST_F(ThinningTest, ARecordCannotHaveALiveOrForeignFileDeleted) {
  Flush(1);
  const std::string live = table_.NewScan().Files().at(0).path;
  SimulatedStorage storage(machine_);
  storage.Replace("/lake/other.parquet", "");
  const nlohmann::json files = {live.substr(std::strlen(kRoot) + 1), "../../other.parquet",
                                "metadata/v1.metadata.json"};
  storage.Replace(Cat(kRoot, "/_intarsia/expired/1-1.json"),
                  nlohmann::json{{"files", files}}.dump());
  EXPECT_THAT(table_.ExpireSnapshots().files, testing::IsEmpty());
  EXPECT_EQ(FilesIn("_intarsia/expired"), 0);
}

}  // namespace
}  // namespace intarsia
