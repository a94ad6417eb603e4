// Edits that lose several races, and keep their cells by key meanwhile.
#include <random>

#include "base/text.h"
#include "faults/simulated_world.h"
#include "fixtures.h"
#include "intarsia/filesystem_catalog.h"
#include "watched_storage.h"

namespace intarsia {
namespace {

Series Span(int64_t begin, int64_t end, int64_t value) {
  Series rows;
  for (int64_t t = begin; t < end; ++t) rows[t] = value;
  return rows;
}

class FollowTest : public testing::Test {
 protected:
  // Each wins the race against one of our attempts.
  void Rivals(std::vector<std::function<void(Table)>> rivals) {
    storage_->before = [this, rivals = std::move(rivals)](const std::string& call,
                                                          const std::string& path) {
      if (call == "Open" && strikes_ > 0 && path.ends_with(".parquet")) reread_.insert(path);
      if (call == "CreateIfAbsent" && strikes_ < rivals.size())
        rivals[strikes_++](Table::Open(table_.root()));
    };
  }

  void UsePlainTable() {
    table_ = FilesystemCatalog(folder_ / "plain", storage_)
                 .CreateTable("a", "b", *SourceOf(Series{{1, 1}})->schema(), {.keys = {"t"}});
  }

  UpdateReport Update(const Series& rows) {
    return table_.UpdateRows(SourceOf(rows), {.columns = {"v"},
                                              .expected_version = table_.version(),
                                              .on_conflict = OnConflict::kRebase});
  }

  WorldWithoutPauses world_;
  TemporaryFolder folder_;
  std::shared_ptr<WatchedStorage> storage_ = std::make_shared<WatchedStorage>();
  Table table_ = CreateSeries(folder_ / "table", storage_);
  size_t strikes_ = 0;
  std::set<std::string> reread_;  // The data files that were opened after the first lost race.
};

TEST_F(FollowTest, AnUpsertReadsNoFileAgainAfterAppendsOfOtherKeys) {
  table_.Append(SourceOf(Span(0, 10, 0)));
  Rivals({[](Table rival) { rival.Append(SourceOf({{100, 1}})); },
          [](Table rival) { rival.Append(SourceOf({{101, 1}})); }});
  const std::string old_file = table_.NewScan().Files().at(0).path;
  EXPECT_EQ(table_.Upsert(SourceOf({{3, 7}, {12, 7}})).rows_inserted, 1);
  EXPECT_EQ(strikes_, 2);
  EXPECT_THAT(reread_, testing::Not(testing::Contains(old_file)));
  EXPECT_EQ(RowsOf(table_, {.filter = "v > 0"}), (Series{{3, 7}, {12, 7}, {100, 1}, {101, 1}}));
}

TEST_F(FollowTest, AnUpdateJoinsOnlyTheFileThatARivalChanged) {
  const std::string untouched = table_.Append(SourceOf(Span(0, 10, 0))).files.at(0);
  table_.Append(SourceOf(Span(10, 20, 0)));
  Rivals({[](Table rival) { rival.DeleteWhere("t = 11"); },
          [](Table rival) { rival.DeleteWhere("t = 12"); }});
  EXPECT_EQ(Update({{3, 7}, {15, 7}}).rows_updated, 2);
  EXPECT_THAT(reread_, testing::Not(testing::Contains(untouched)));
  EXPECT_THAT(reread_, testing::Not(testing::IsEmpty()));
  EXPECT_EQ(RowsOf(table_, {.filter = "v > 0"}), (Series{{3, 7}, {15, 7}}));
}

TEST_F(FollowTest, KeysThatARivalAddsAmongOursCostNoJoinOnAPlainTable) {
  UsePlainTable();
  Series even;
  for (int64_t t = 0; t < 6000; t += 2) even[t] = 0;
  const std::string ours = table_.Append(SourceOf(even)).files.at(0);
  Rivals({[](Table rival) { rival.Append(SourceOf({{1, 1}})); },
          [&](Table rival) {
            reread_.clear();
            rival.Append(SourceOf({{3, 1}}));
          }});
  EXPECT_EQ(Update(even).rows_updated, 3000);
  EXPECT_THAT(reread_, testing::Not(testing::Contains(ours)));
}

TEST_F(FollowTest, AnAppendComparesItsKeysWithEachFileOnce) {
  const std::string old_file = table_.Append(SourceOf({{0, 0}, {9, 0}})).files.at(0);
  Rivals({[](Table rival) { rival.Append(SourceOf({{4, 0}})); },
          [](Table rival) { rival.Append(SourceOf({{5, 0}})); }});
  EXPECT_THROW(table_.Append(SourceOf({{1, 0}, {5, 0}})), DuplicateKeyError);
  EXPECT_EQ(strikes_, 2);
  EXPECT_THAT(reread_, testing::Not(testing::Contains(old_file)));
}

TEST_F(FollowTest, OptimizeMergesTheRestOfAGroupInWhichARivalChangesOneFile) {
  for (int64_t t = 0; t < 4; ++t) table_.Append(SourceOf({{t, 0}}));
  Rivals({4, [&](Table rival) { rival.Upsert(SourceOf({{3, static_cast<int64_t>(strikes_)}})); }});
  EXPECT_EQ(table_.Optimize().files_removed, 3);
  EXPECT_EQ(RowsOf(table_), (Series{{0, 0}, {1, 0}, {2, 0}, {3, 4}}));
}

TEST_F(FollowTest, AdoptingAnIndexChecksOnlyWhatARivalAdds) {
  UsePlainTable();
  const std::string far = table_.Append(SourceOf(Span(100, 110, 0))).files.at(0);
  table_.Append(SourceOf(Span(0, 10, 0)));
  Rivals({[](Table rival) { rival.Append(SourceOf({{50, 0}})); },
          [&](Table rival) {
            EXPECT_THAT(reread_, testing::Not(testing::Contains(far)));
            rival.Append(SourceOf({{5, 0}}));
          }});
  EXPECT_THROW(table_.Upgrade({.index_column = "t"}), DuplicateKeyError);
  EXPECT_EQ(strikes_, 2);
}

TEST_F(FollowTest, AnUpdateConflictsWithALaterRivalOfItsMovedCell) {
  table_.Append(SourceOf(Span(0, 10, 0)));
  Rivals({[](Table rival) { rival.DeleteWhere("t = 1"); },
          [](Table rival) { rival.Upsert(SourceOf({{3, 5}})); }});
  EXPECT_THAT([&] { Update({{3, 7}}); },
              FailsWith<ConflictError>("changed the column 'v' of the row t=3"));
}

TEST_F(FollowTest, AnUpsertInsertsWhatARivalDeletedAndUpdatesWhatItInserted) {
  table_.Append(SourceOf({{1, 0}, {2, 0}}));
  Rivals({[](Table rival) { rival.DeleteWhere("t = 1"); },
          [](Table rival) { rival.Append(SourceOf({{3, 0}, {4, 0}})); },
          [](Table rival) { rival.Optimize(); }});
  const UpsertReport report = table_.Upsert(SourceOf(Span(1, 5, 7)));
  EXPECT_EQ(std::pair(report.rows_inserted, report.rows_updated), std::pair(1L, 3L));
  EXPECT_EQ(RowsOf(table_), Span(1, 5, 7));
}

TEST_F(FollowTest, AKeyThatARivalRepeatsIsNamedByItsRowInTheSource) {
  UsePlainTable();
  table_.Append(SourceOf({{2, 0}}));
  Rivals({[](Table rival) { rival.Append(SourceOf({{2, 1}})); }});
  const Source source =
      SourceOf(table_.schema()->fields(),
               {FromJson(arrow::int64(), "[1, 1, 2]"), FromJson(arrow::int64(), "[7, 8, 9]")});
  EXPECT_THAT([&] { table_.Upsert(source, {.last_wins = true}); },
              FailsWith<KeyMatchError>("t=2 (source row 2"));
}

TEST_F(FollowTest, ValuesThatAreJoinedAgainAndAgainGoToScratchSpace) {
  const WithConfig config({.memory_limit_bytes = 4 << 20});
  constexpr int64_t kRows = 20'000;
  table_.Append(SourceOf(Span(-9, kRows, 0)));
  int64_t spilled_early = 0;
  std::vector<std::function<void(Table)>> rivals;
  for (int i = 1; i <= 6; ++i) {
    rivals.emplace_back([&, i](Table rival) {
      if (i == 2) spilled_early = GetCounters().bytes_spilled;
      rival.DeleteWhere(Cat("t = ", -i));
    });
  }
  Rivals(rivals);
  const int64_t spilled_before = GetCounters().bytes_spilled;
  Update(Span(0, kRows, 7));
  EXPECT_EQ(spilled_early, spilled_before);
  EXPECT_GT(GetCounters().bytes_spilled, spilled_before);
  EXPECT_EQ(RowsOf(table_, {.filter = "t >= 0"}), Span(0, kRows, 7));
}

TEST_F(FollowTest, AnUpsertMovesItsMatchesToScratchSpaceBeforeItSortsNewRows) {
  const WithConfig config({.memory_limit_bytes = 16 << 20});
  constexpr int64_t kRows = 150'000;
  table_.Append(SourceOf(Span(0, 1000, 0)));
  Rivals({[](Table rival) { rival.DeleteWhere("t = 1"); }});
  const int64_t spilled_before = GetCounters().bytes_spilled;
  EXPECT_EQ(table_.Upsert(SourceOf(Span(0, kRows, 7))).rows_updated, 999);
  EXPECT_GT(GetCounters().bytes_spilled, spilled_before);
  EXPECT_EQ(RowsOf(table_), Span(0, kRows, 7));
}

TEST_F(FollowTest, AnUpdateGoesBackToItsTaggedVersionIfALaterOneExpires) {
  table_.Append(SourceOf(Span(0, 10, 0)));
  table_.Tag("start");
  Rivals({[](Table rival) { rival.DeleteWhere("t = 1"); },
          [](Table rival) {
            rival.DeleteWhere("t = 2");
            rival.ExpireSnapshots({.keep_last = 1});
          }});
  Update({{3, 7}});
  EXPECT_EQ(RowsOf(table_, {.filter = "t < 5"}), (Series{{0, 0}, {3, 7}, {4, 0}}));
}

class FollowRandomRivalsTest : public FollowTest, public testing::WithParamInterface<int> {
 protected:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Series SomeRows(int64_t value) {
    Series rows;
    for (int64_t t = Below(30), count = 1 + Below(12); count > 0; t += 1 + Below(3), --count)
      rows[t] = value;
    return rows;
  }

  void Strike(Table rival) {
    const int64_t from = Below(50);
    const std::string filter = Cat("t BETWEEN ", from, " AND ", from + 4);
    const int64_t kind = Below(5);
    if (kind == 0) {
      rival.DeleteWhere(filter,
                        Below(2) == 0 ? DeleteMode::kCopyOnWrite : DeleteMode::kMergeOnRead);
      model_.erase(model_.lower_bound(from), model_.upper_bound(from + 4));
    } else if (kind == 1) {
      rival.UpdateWhere(filter, {{"v", arrow::MakeScalar(from)}}, UpdateMode::kPatch);
      for (auto& [t, v] : model_) v = t >= from && t <= from + 4 ? from : v;
    } else if (kind == 2) {
      rival.Optimize();
      rival.ExpireSnapshots({.keep_last = 1});
    } else {
      const Series rows = SomeRows(from);
      rival.Upsert(SourceOf(rows));
      for (const auto& [t, v] : rows) model_[t] = v;
    }
    // So that the race is lost even if nothing has matched.
    rival.SetProperties({{"strikes", std::to_string(strikes_)}});
  }

  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  Series model_;
};

TEST_P(FollowRandomRivalsTest, AnUpsertEndsAsIfItHadRunLast) {
  if (GetParam() % 2 == 1) UsePlainTable();
  for (int64_t begin = 0; begin < 45; begin += 15) {
    table_.Append(SourceOf(Span(begin, begin + 10, 0)));
    model_.merge(Span(begin, begin + 10, 0));
  }
  Rivals({5, [&](const Table& rival) { Strike(rival); }});
  const Series rows = SomeRows(-1);
  const UpsertReport report = table_.Upsert(SourceOf(rows));
  int64_t inserted = 0;
  for (const auto& [t, v] : rows) inserted += model_.insert_or_assign(t, v).second ? 1 : 0;
  EXPECT_EQ(strikes_, 5);
  EXPECT_EQ(report.rows_inserted, inserted);
  EXPECT_EQ(report.rows_updated, std::ssize(rows) - inserted);
  EXPECT_EQ(RowsOf(table_), model_);
}

INSTANTIATE_TEST_SUITE_P(Seeds, FollowRandomRivalsTest, testing::Range(0, 30));

}  // namespace
}  // namespace intarsia
