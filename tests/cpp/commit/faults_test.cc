// Every operation, with a storage error or a rival's commit at every one of its storage calls.
#include "base/text.h"
#include "fixtures.h"
#include "watched_storage.h"

namespace intarsia {
namespace {

struct Operation {
  std::string name;
  std::function<void(Table&)> run;
  Series result;  // From kFirstRows.
};

void PrintTo(const Operation& operation, std::ostream* out) { *out << operation.name; }

const Series kFirstRows = {{1, 10}, {2, 20}, {3, 30}};

const std::vector<Operation> kOperations = {
    {"Append",
     [](Table& t) { t.Append(SourceOf({{0, 0}, {4, 40}})); },
     {{0, 0}, {1, 10}, {2, 20}, {3, 30}, {4, 40}}},
    {"Update",
     [](Table& t) { t.UpdateRows(SourceOf({{1, 11}, {3, 33}}), {{"v"}, t.version()}); },
     {{1, 11}, {2, 20}, {3, 33}}},
    {"Patch",
     [](Table& t) {
       t.UpdateRows(SourceOf({{1, 11}}), {{"v"},
                                          t.version(),
                                          std::nullopt,
                                          UpdateMode::kPatch,
                                          Match::kOne,
                                          OnConflict::kRebase});
     },
     {{1, 11}, {2, 20}, {3, 30}}},
    {"Upsert",
     [](Table& t) { t.Upsert(SourceOf({{3, 33}, {4, 40}}), {.delete_missing = "t = 1"}); },
     {{2, 20}, {3, 33}, {4, 40}}},
    {"Optimize", [](Table& t) { t.Optimize(); }, kFirstRows},
    {"AddColumns",
     [](Table& t) { t.AddColumns(arrow::Schema({arrow::field("w", arrow::utf8())})); }, kFirstRows},
    {"CopyOnWrite", [](Table& t) { t.DeleteWhere("t = 2"); }, {{1, 10}, {3, 30}}},
    {"MergeOnRead",
     [](Table& t) { t.DeleteWhere("t = 2", DeleteMode::kMergeOnRead); },
     {{1, 10}, {3, 30}}},
    {"Equality",
     [](Table& t) { t.DeleteByEquality(SourceOf({{2, 0}}), {"t"}); },
     {{1, 10}, {3, 30}}},
    {"Overwrite",
     [](Table& t) { t.Overwrite(SourceOf({{2, 22}}), "t = 2"); },
     {{1, 10}, {2, 22}, {3, 30}}},
    {"Retype", [](Table& t) { t.RetypeColumn("v", arrow::float64()); }, kFirstRows},
    {"Expire", [](Table& t) { t.ExpireSnapshots({.keep_last = 1}); }, kFirstRows},
};

class FaultsTest : public testing::TestWithParam<Operation> {
 protected:
  // A fresh table for one run.
  struct Stage {
    Stage() {
      Table first = CreateSeries(root);
      first.Append(SourceOf({{1, 10}, {2, 20}}));
      first.Append(SourceOf({{3, 30}}));
      table = Table::Open(root, storage);
      files = folder.Files();
    }

    TemporaryFolder folder;
    std::string root = folder / "table";
    std::shared_ptr<WatchedStorage> storage = std::make_shared<WatchedStorage>();
    std::optional<Table> table;
    std::set<std::string> files;
  };

  enum class Fault : uint8_t { kOnce, kAfterTakingEffect, kFromThenOn };

  // Returns whether the operation got as far as call number `at`.
  static bool RunWithFault(int at, Fault fault) {
    SCOPED_TRACE(Cat("call ", at, ", fault ", static_cast<int>(fault)));
    Stage stage;
    int calls = 0;
    (fault == Fault::kAfterTakingEffect ? stage.storage->after
                                        : stage.storage->before) = [&](auto& call, auto& path) {
      if (++calls == at || (calls > at && fault == Fault::kFromThenOn))
        throw StorageError(call + " failed", path);
    };
    std::optional<bool> committed = true;
    try {
      GetParam().run(stage.table.value());
    } catch (const CommitUnknownError& error) {
      EXPECT_EQ(error.version(), 4);
      committed.reset();
    } catch (const StorageError& error) {
      EXPECT_EQ(error.table_root(), stage.root);
      committed = false;
      if (fault != Fault::kFromThenOn) {
        EXPECT_EQ(stage.folder.Files(), stage.files);
      }
    }
    EXPECT_EQ(stage.table.value().version(), committed == true ? 4 : 3);
    Table reopened = Table::Open(stage.root);
    EXPECT_EQ(reopened.version() == 4, committed.value_or(reopened.version() == 4));
    EXPECT_EQ(RowsOf(reopened), reopened.version() == 4 ? GetParam().result : kFirstRows);
    for (const SnapshotInfo& snapshot : reopened.History())
      RowsOf(reopened, {.snapshot_id = snapshot.snapshot_id});
    EXPECT_EQ(reopened.Append(SourceOf({{9, 90}})).row_count, 1);
    return calls >= at;
  }

  WithConfig quiet_{{.on_warning = [](const std::string&) {}}};
};

TEST_P(FaultsTest, AnErrorAtAnyCallLeavesTheStateBeforeOrAfter) {
  for (const Fault fault : {Fault::kOnce, Fault::kAfterTakingEffect, Fault::kFromThenOn}) {
    int at = 1;
    while (RunWithFault(at, fault) && !HasFailure()) ++at;
    EXPECT_GT(at, 8);
  }
}

TEST_P(FaultsTest, ARivalsAppendAtAnyCallIsNeverLost) {
  for (int at = 1, calls = 1; calls >= at - 1 && !HasFailure(); ++at) {
    SCOPED_TRACE(Cat("call ", at));
    Stage stage;
    calls = 0;
    stage.storage->before = [&](auto&, auto&) {
      if (++calls == at) Table::Open(stage.root).Append(SourceOf({{7, 70}}));
    };
    Series expected = GetParam().result;
    try {
      GetParam().run(stage.table.value());
    } catch (const ConflictError& error) {
      EXPECT_THAT(GetParam().name, testing::AnyOf("Update", "AddColumns"));
      EXPECT_EQ(std::pair(error.expected(), error.found()), std::pair(uint64_t{3}, uint64_t{4}));
      expected = kFirstRows;
    }
    if (calls >= at) expected[7] = 70;
    const Table reopened = Table::Open(stage.root);
    EXPECT_EQ(RowsOf(reopened), expected);
    EXPECT_EQ(ReadVersionHint(stage.root), reopened.version());
  }
}

TEST_P(FaultsTest, EveryFileAndFolderIsSyncedBeforeTheCommitPointAndItsFolderAfter) {
  Stage stage;
  std::set<std::string> unsynced;
  int commit_points = 0;
  stage.storage->after = [&](const std::string& call, const std::string& path) {
    const std::string folder = std::filesystem::path(path).parent_path();
    if (call == "Create" || call == "Write") unsynced.insert(path);
    if (call == "Close" || call == "SyncFolder") unsynced.erase(path);
    if (call == "CreateIfAbsent" || call == "Replace") {
      EXPECT_THAT(unsynced, testing::IsEmpty()) << call;
    }
    if (call == "Create" || call == "CreateIfAbsent") unsynced.insert(folder);
    if (call == "CreateIfAbsent") ++commit_points;
  };
  GetParam().run(stage.table.value());
  EXPECT_THAT(unsynced, testing::IsEmpty());
  EXPECT_EQ(commit_points, 1);
}

INSTANTIATE_TEST_SUITE_P(Operations, FaultsTest, testing::ValuesIn(kOperations),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace intarsia
