// An append reads no manifest when its rows lie above the ceiling, and is checked when they do not.
#include "fixtures.h"
#include "watched_storage.h"

namespace intarsia {
namespace {

class IndexCeilingTest : public testing::Test {
 protected:
  IndexCeilingTest() {
    table_.Append(SourceOf({{1, 1}}));
    table_.Append(SourceOf({{9, 9}}));
  }

  // With a new handle, which has none cached.
  int ManifestsReadByAppend(const Series& rows) const {
    const auto storage = std::make_shared<WatchedStorage>();
    int manifests = 0;
    storage->before = [&](const std::string& call, const std::string& path) {
      if (call == "Open" && path.ends_with(".avro") && path.find("/snap-") == std::string::npos)
        ++manifests;
    };
    Table::Open(root_, storage).Append(SourceOf(rows));
    return manifests;
  }

  TemporaryFolder folder_;
  std::string root_ = folder_ / "table";
  Table table_ = CreateSeries(root_, LocalStorage());
};

TEST_F(IndexCeilingTest, OnlyAnAppendAtOrBelowItReadsManifests) {
  EXPECT_EQ(ManifestsReadByAppend({{10, 0}}), 0);
  EXPECT_GT(ManifestsReadByAppend({{5, 0}}), 0);
  EXPECT_THROW(ManifestsReadByAppend({{10, 1}}), DuplicateKeyError);
}

TEST_F(IndexCeilingTest, ItRisesWithAnUpsertAndComesBackWithARollback) {
  table_.Upsert(SourceOf({{9, 0}, {20, 0}}));
  EXPECT_THROW(ManifestsReadByAppend({{20, 1}}), DuplicateKeyError);
  const uint64_t version = table_.version();
  table_.Overwrite(SourceOf({{2, 2}}));
  table_.Rollback({.version = version});
  EXPECT_THROW(ManifestsReadByAppend({{20, 1}}), DuplicateKeyError);
}

}  // namespace
}  // namespace intarsia
