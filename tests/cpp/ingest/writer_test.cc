// The writer, on a simulated clock and store.
#include <gtest/gtest.h>

#include "faults/operations.h"
#include "faults/simulated_storage.h"
#include "faults/simulated_world.h"
#include "fixtures.h"
#include "intarsia/filesystem_catalog.h"

namespace intarsia {
namespace {

Row RowOf(int64_t t, std::shared_ptr<arrow::Scalar> v) {
  return {{{"t", arrow::MakeScalar(t)}, {"v", std::move(v)}}, std::make_shared<int64_t>(t)};
}

Row RowOf(int64_t t, int64_t v) { return RowOf(t, arrow::MakeScalar(v)); }

std::vector<int64_t> OriginsOf(const GivenRows& given) {
  std::vector<int64_t> origins;
  for (const Row& row : given.rows)
    origins.push_back(*static_cast<const int64_t*>(row.origin.get()));
  return origins;
}

class WriterTest : public testing::Test {
 protected:
  Series Stored() {
    return RowsOf(Table::Open(kRoot, std::make_shared<SimulatedStorage>(machine_)));
  }

  void FailWhile(const bool& is_down) {
    storage_->before = [&is_down](const StorageCall& call) {
      if (is_down) throw StorageError("The store is down.", call.path);
    };
  }

  std::vector<std::string> warnings_;
  const WithConfig config_{
      {.memory_limit_bytes = 1 << 20, .threads = 1, .on_warning = [this](const Message& text) {
         warnings_.push_back(text);
       }}};
  SimulatedWorld world_{0};
  Machine machine_{.is_object_store = true};
  std::shared_ptr<SimulatedStorage> storage_ = std::make_shared<SimulatedStorage>(machine_);
  Table table_ = CreateSeries(kRoot, storage_);
};

TEST_F(WriterTest, FlushesByTheClockAtMaxRowsAndWhenItGoes) {
  {
    Writer writer = table_.NewWriter({.max_rows = 3});
    writer.Write({RowOf(1, 1)});
    world_.Advance(999);
    EXPECT_EQ(Stored().size(), 0);
    world_.Advance(1);
    EXPECT_EQ(Stored().size(), 1);
    writer.Write({RowOf(2, 2), RowOf(3, 3)});
    Row third = RowOf(4, 4);
    EXPECT_FALSE(writer.TryWrite(third));
    writer.Write({third});
    EXPECT_EQ(Stored().size(), 4);
    writer.Write({RowOf(5, 5)});
  }
  EXPECT_EQ(Stored().size(), 5);
  EXPECT_EQ(table_.version(), 4);
}

TEST_F(WriterTest, TheNextCallThrowsWithTheRefusedRowsAndKeepsItsOwn) {
  Writer writer = table_.NewWriter();
  writer.Write({RowOf(1, 1), RowOf(2, 2), RowOf(1, 3)});
  world_.Advance(1000);
  try {
    writer.Write({RowOf(3, 3)});
    ADD_FAILURE();
  } catch (const DuplicateKeyError& error) {
    EXPECT_EQ(OriginsOf(*error.rows()), std::vector<int64_t>{1});
  }
  writer.Close();
  EXPECT_EQ(Stored(), (Series{{1, 1}, {2, 2}, {3, 3}}));
}

TEST_F(WriterTest, ARowThatANewSchemaRefusesTakesNoOtherWithIt) {
  std::vector<int64_t> refused;
  Writer writer = table_.NewWriter({.on_error = [&](const GivenRows& rows, const Error&) {
    std::ranges::copy(OriginsOf(rows), std::back_inserter(refused));
  }});
  writer.Write(
      {RowOf(1, 1), RowOf(2, int64_t{1} << 40), RowOf(3, arrow::MakeScalar("x")), RowOf(4, 4)});
  EXPECT_EQ(refused, std::vector<int64_t>{3});
  table_.RetypeColumn("v", arrow::int32());
  writer.Close();
  EXPECT_EQ(refused, (std::vector<int64_t>{3, 2}));
  EXPECT_EQ(table_.NewScan().Count(), 2);
}

TEST_F(WriterTest, AFullBufferBlocksUntilTheStoreIsBack) {
  bool is_down = true;
  Writer writer = table_.NewWriter();
  int failures = 0;
  storage_->before = [&](const StorageCall& call) {
    if (is_down && (is_down = ++failures < 20)) throw StorageError("The store is down.", call.path);
  };
  Series rows;
  for (int64_t t = 0; t < 1000; ++t) {
    writer.Write({RowOf(t, rows[t] = t)});
    // 128 KiB hold fewer than 300 rows.
    EXPECT_LT(writer.stats().rows_written - writer.stats().rows_committed, 300);
  }
  writer.Close();
  EXPECT_EQ(Stored(), rows);
  EXPECT_THAT(warnings_, testing::Contains(testing::HasSubstr("buffer is full")));
}

TEST_F(WriterTest, ACloseThatFailsHandsOutTheRowsAndCanBeRepeated) {
  Writer writer = table_.NewWriter();
  writer.Write({RowOf(1, 1)});
  bool is_down = true;
  FailWhile(is_down);
  try {
    writer.Close();
    ADD_FAILURE();
  } catch (const StorageError& error) {
    EXPECT_EQ(OriginsOf(*error.rows()), std::vector<int64_t>{1});
  }
  is_down = false;
  writer.Close();
  EXPECT_EQ(Stored(), (Series{{1, 1}}));
}

// With no key, only the record of flushes can tell that the rows are there.
TEST_F(WriterTest, ACommitThatLandsLateLandsOnceAtWhicheverCallOfTheRetry) {
  const auto schema = SourceOf(Series())->schema();
  for (int lands_at = 0, calls = 1; lands_at <= calls; ++lands_at) {
    Machine machine{.is_object_store = true};
    const auto storage = std::make_shared<SimulatedStorage>(machine);
    Table table = FilesystemCatalog(kWarehouse, storage).CreateTable("db", "t", *schema);
    Writer writer = table.NewWriter({.maintain = false});
    writer.Write({RowOf(1, 1)});
    storage->before = [](const StorageCall& call) {
      if (call.name == "CreateIfAbsent") throw StorageError("The request timed out.", call.path);
    };
    EXPECT_THROW(writer.Flush(), CommitUnknownError);

    writer.Write({RowOf(2, 2)});
    calls = 0;
    storage->before = [&](const StorageCall& call) {
      const bool is_a_write =
          call.name == "Close" || call.name == "CreateIfAbsent" || call.name.starts_with("Replace");
      if (calls++ == lands_at && !is_a_write) storage->DeliverLateWrites();
    };
    writer.Close();
    storage->before = nullptr;
    storage->DeliverLateWrites();
    table.Refresh();
    EXPECT_EQ(RowsOf(table), (Series{{1, 1}, {2, 2}})) << lands_at;
    EXPECT_EQ(writer.stats().rows_committed, 2);
    EXPECT_TRUE(table.Verify(/*deep=*/true).ok);
  }
}

TEST_F(WriterTest, ShortLivedWritersDoTheUpkeepAsTheyClose) {
  for (int64_t t = 0; t < 55; ++t) table_.NewWriter().Write({RowOf(t, t)});
  EXPECT_EQ(table_.Info().files, 6);
}

}  // namespace
}  // namespace intarsia
