// A backfill beside rivals that strike while it computes and before each of its commits.
#include <gtest/gtest.h>

#include <random>

#include "base/status.h"
#include "base/text.h"
#include "faults/simulated_world.h"
#include "fixtures.h"
#include "intarsia/executor.h"
#include "intarsia/filesystem_catalog.h"
#include "watched_storage.h"

namespace intarsia {
namespace {

constexpr int64_t kNull = INT64_MIN;

struct InputAndOutput {
  int64_t v = 0;
  int64_t x = kNull;
  bool operator==(const InputAndOutput&) const = default;
};

class WorkerHere : public Executor {
 public:
  explicit WorkerHere(Compute compute) : compute_(std::move(compute)) {}

  void Run(const TaskList& tasks) override {
    const TaskRunner runner(tasks.job, LocalStorage());
    for (size_t i = 0; i < tasks.count; ++i) tasks.finish(i, runner.Run(tasks.task(i), compute_));
  }

 private:
  Compute compute_;
};

// It sets x = 10 v in the rows whose v is at least 3 at the start, and fails where v is 14.
class BackfillRivalsTest : public testing::TestWithParam<int> {
 protected:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  void Strike() {
    Table rival = Table::Open(table_.root());
    const int64_t from = Below(50);
    const std::string filter = Cat("t BETWEEN ", from, " AND ", from + 3);
    const auto hit = [&](auto change) {
      for (auto row = model_.lower_bound(from); row != model_.upper_bound(from + 3); ++row)
        change(row->first, row->second);
    };
    const UpdateMode mode = Below(2) == 0 ? UpdateMode::kPatch : UpdateMode::kRewrite;
    const int64_t value = 1000 + (++strikes_);
    const int64_t kind = Below(6);
    if (kind == 0) {
      rival.DeleteWhere(filter,
                        Below(2) == 0 ? DeleteMode::kCopyOnWrite : DeleteMode::kMergeOnRead);
      model_.erase(model_.lower_bound(from), model_.upper_bound(from + 3));
    } else if (kind == 1) {
      rival.UpdateWhere(filter, {{"v", arrow::MakeScalar(value)}}, mode);
      hit([&](int64_t, InputAndOutput& row) { row.v = value; });
    } else if (kind == 2) {
      if (!rival.schema()->GetFieldByName("x")) rival.AddColumns(*x_);
      rival.UpdateWhere(filter, {{"x", arrow::MakeScalar(-value)}}, mode);
      hit([&](int64_t, InputAndOutput& row) { row.x = -value; });
    } else if (kind == 3) {
      rival.AddColumns(arrow::Schema({arrow::field(Cat("c", value), arrow::int64())}));
    } else {
      // Its key lies among the others, and was never there.
      const int64_t t = (15 * Below(3)) + 10 + Below(5);
      if (model_.try_emplace(t, InputAndOutput{2}).second) rival.Upsert(SourceOf({{t, 2}}));
      rival.Optimize();
    }
    rival.SetProperties({{"strikes", std::to_string(strikes_)}});
  }

  BatchPtr TenTimes(const BatchPtr& batch) {
    if (strikes_ == 0) Strike();
    std::vector<int64_t> results;
    const auto inputs = ValuesOf<int64_t>(*batch->column(1));
    if (std::ranges::count(inputs, 14) > 0) throw InputError("It is 14.");
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      EXPECT_TRUE(computed_.emplace(ValuesOf<int64_t>(*batch->column(0))[row], inputs[row]).second)
          << "computed twice";
      results.push_back(10 * inputs[row]);
    }
    return arrow::RecordBatch::Make(x_, batch->num_rows(), {ArrayOf(std::move(results))});
  }

  std::map<int64_t, InputAndOutput> Read() const {
    const BatchPtr rows =
        Unwrap(table_.NewScan({.columns = {{"t", "v", "x"}}}).ToTable()->CombineChunksToBatch());
    std::map<int64_t, InputAndOutput> found;
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      const auto at = [&](int i) {
        return rows->column(i)->IsNull(row) ? kNull : ValuesOf<int64_t>(*rows->column(i))[row];
      };
      found[at(0)] = {at(1), at(2)};
    }
    return found;
  }

  const std::shared_ptr<arrow::Schema> x_ = arrow::schema({arrow::field("x", arrow::int64())});
  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  WorldWithoutPauses world_;
  TemporaryFolder folder_;
  std::shared_ptr<WatchedStorage> storage_ = std::make_shared<WatchedStorage>();
  Table table_ = GetParam() % 2 == 0
                     ? CreateSeries(folder_ / "table", storage_)
                     : FilesystemCatalog(folder_ / "plain", storage_)
                           .CreateTable("a", "b", *SourceOf(Series())->schema(), {.keys = {"t"}});
  std::map<int64_t, InputAndOutput> model_;
  std::set<std::pair<int64_t, int64_t>> computed_;
  int64_t strikes_ = 0;
};

TEST_P(BackfillRivalsTest, FillsTheRowsThatItBeganWithOnceAndLeavesEveryRivalsValue) {
  table_.SetProperties({{"write.parquet.row-group-limit", "4"}});
  std::set<int64_t> chosen;
  for (int64_t begin = 0; begin < 45; begin += 15) {
    Series rows;
    for (int64_t t = begin; t < begin + 10; ++t) model_[t].v = rows[t] = t - 2;
    table_.Append(SourceOf(rows));
  }
  for (const auto& [t, row] : model_) {
    if (row.v >= 3) chosen.insert(t);
  }
  storage_->before = [&](const std::string& call, const std::string&) {
    if (call == "CreateIfAbsent" && strikes_ < 6) Strike();
  };
  const Compute compute = [&](const BatchPtr& batch) { return TenTimes(batch); };
  WorkerHere worker(compute);
  const BackfillReport report = table_.Backfill(
      compute, {.reads = {"t", "v"},
                .fields = x_,
                .filter = "v >= 3",
                .mode = GetParam() % 4 < 2 ? UpdateMode::kRewrite : UpdateMode::kPatch,
                .resume = GetParam() % 5 == 0 ? std::optional("job") : std::nullopt,
                .executor = GetParam() % 3 == 0 ? &worker : nullptr,
                .batch_size = 3,
                .on_error = OnError::kNull});

  int64_t filled = 0;
  int64_t failed = 0;
  for (auto& [t, row] : model_) {
    if (!chosen.contains(t) || row.x != kNull) continue;
    ++filled;
    failed += row.v == 14 ? 1 : 0;
    row.x = row.v == 14 ? kNull : 10 * row.v;
  }
  EXPECT_EQ(Read(), model_);
  EXPECT_EQ(report.rows_updated, filled);
  EXPECT_EQ(report.rows_failed, failed);
  EXPECT_EQ(report.rows_computed, computed_.size() + 1);
  EXPECT_TRUE(table_.Verify(/*deep=*/true).ok);
}

INSTANTIATE_TEST_SUITE_P(Seeds, BackfillRivalsTest, testing::Range(0, 60));

}  // namespace
}  // namespace intarsia
