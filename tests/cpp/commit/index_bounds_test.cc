// A change reads only the manifests whose index bounds it touches, and misses no row by that.
#include "fixtures.h"
#include "iceberg/manifest.h"
#include "watched_storage.h"

namespace intarsia {
namespace {

class IndexBoundsTest : public testing::Test {
 protected:
  IndexBoundsTest() {
    table_.Append(SourceOf({{1, 1}}));
    table_.Append(SourceOf({{9, 9}}));
  }

  // With a new handle, which has none cached, up to the commit point.
  size_t ManifestsReadBy(const std::function<void(Table&)>& change) const {
    const auto storage = std::make_shared<WatchedStorage>();
    std::set<std::string> manifests;
    bool has_committed = false;
    storage->before = [&](const std::string& call, const std::string& path) {
      if (call == "CreateIfAbsent") has_committed = true;
      if (!has_committed && call == "Open" && path.ends_with(".avro") &&
          path.find("/snap-") == std::string::npos)
        manifests.insert(path);
    };
    Table table = Table::Open(root_, storage);
    change(table);
    return manifests.size();
  }

  size_t ManifestsReadByAppend(const Series& rows) const {
    return ManifestsReadBy([&](Table& table) { table.Append(SourceOf(rows)); });
  }

  TemporaryFolder folder_;
  std::string root_ = folder_ / "table";
  Table table_ = CreateSeries(root_, LocalStorage());
};

TEST_F(IndexBoundsTest, AnAppendReadsOnlyManifestsThatMayHoldItsKeys) {
  EXPECT_EQ(ManifestsReadByAppend({{10, 0}}), 0);
  EXPECT_EQ(ManifestsReadByAppend({{5, 0}, {7, 0}}), 0);
  EXPECT_EQ(ManifestsReadByAppend({{6, 0}}), 1);
  EXPECT_THROW(ManifestsReadByAppend({{10, 1}}), DuplicateKeyError);
}

TEST_F(IndexBoundsTest, AnUpdateReadsOnlyTheManifestOfItsFile) {
  const auto update = [](Table& table) {
    table.UpdateRows(SourceOf({{9, 90}}), {.columns = {"v"}, .expected_version = table.version()});
  };
  EXPECT_EQ(ManifestsReadBy(update), 1);
  EXPECT_EQ(ManifestsReadBy(update), 1);
  EXPECT_EQ(RowsOf(Table::Open(root_)), (Series{{1, 1}, {9, 90}}));
}

TEST(IndexBounds, OnlyThoseUnderOurChecksumAreBelieved) {
  const ManifestFiles manifests = {{.path = "a"},
                                   {.path = "b", .index_bounds = IndexBounds{7, "low", ""}}};
  std::string bytes = WriteManifestList(manifests, {}, 2);
  const ManifestFiles read = ReadManifestList(bytes);
  EXPECT_FALSE(read.at(0).index_bounds);
  EXPECT_THAT(read.at(1).index_bounds, testing::Optional(testing::FieldsAre(7, "low", "")));

  const std::string marker = bytes.substr(bytes.size() - 16);
  for (size_t at = 0; (at = bytes.find(marker)) != std::string::npos;) bytes[at] ^= 1;
  EXPECT_FALSE(ReadManifestList(bytes).at(1).index_bounds);
}

TEST_F(IndexBoundsTest, TheyRiseWithAnUpsertAndComeBackWithARollback) {
  table_.Upsert(SourceOf({{9, 0}, {20, 0}}));
  EXPECT_THROW(ManifestsReadByAppend({{20, 1}}), DuplicateKeyError);
  const uint64_t version = table_.version();
  table_.Overwrite(SourceOf({{2, 2}}));
  table_.Rollback({.version = version});
  EXPECT_THROW(ManifestsReadByAppend({{20, 1}}), DuplicateKeyError);
}

}  // namespace
}  // namespace intarsia
