#include "table/model.h"
#include <filesystem>
#include <fstream>
#include <functional>
#include "base/calendar.h"
#include "base/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "fixtures.h"
#include "random_data.h"

namespace intarsia {
namespace {

constexpr int64_t kDevices = 4;
constexpr int64_t kStep = 10;  // The granularity. Rows lie at multiples of it, plus their device.

struct ModelFilter {
  std::string text;
  std::function<bool(const ModelKey&, const ModelRow&)> test;
};

// Does random things to a table and to its model, and compares them after each.
class ModelTest : public testing::TestWithParam<int> {
 protected:
  ModelTest() : random_(GetParam()), table_(Create()) { Remember(); }

  TimeSeriesTable Create() {
    TimeSeriesOptions options{{.properties = {{"write.parquet.row-group-limit", "7"}},
                               .format_version = 2 + (GetParam() % 2)},
                              {"t", "int64", Cat(kStep), {"device"}}};
    if (GetParam() % 3 == 0) options.partition_by = {"bucket(2, device)"};
    if (GetParam() % 4 == 1) options.properties["write.target-file-size-bytes"] = "4000";
    model_.columns = {NewColumn(arrow::int32()), NewColumn(arrow::utf8()),
                      NewColumn(arrow::float64())};
    options.schema = SourceOf({}, model_.columns)->schema();
    return TimeSeriesTable::Create(folder_ / "table", options);
  }

  template <typename Items>
  auto Pick(const Items& items) {
    return *std::next(items.begin(), random_.Between(0, std::ssize(items) - 1));
  }

  ModelColumn NewColumn(ArrowType type) {
    ++last_id_;
    return {last_id_, Cat("c", last_id_), std::move(type)};
  }
  ModelColumn NewColumn() {
    return NewColumn(Pick(std::vector<ArrowType>{arrow::int32(), arrow::int64(), arrow::float64(),
                                                 arrow::utf8(), arrow::list(arrow::int64())}));
  }

  // Values drift upwards, so that a patch often lies outside the bounds of its file.
  Cell NewCell() { return random_.OneIn(6) ? std::nullopt : Cell(drift_ + random_.Between(0, 5)); }
  UpdateMode Mode() { return random_.OneIn(3) ? UpdateMode::kRewrite : UpdateMode::kPatch; }

  std::vector<ModelColumn> SomeColumns() {
    std::vector<ModelColumn> some = model_.columns;
    std::erase_if(some, [&](const ModelColumn&) { return random_.OneIn(2); });
    return some.empty() ? std::vector{Pick(model_.columns)} : some;
  }

  static std::vector<std::string> NamesIn(const std::vector<ModelColumn>& columns) {
    std::vector<std::string> names;
    for (const ModelColumn& column : columns) names.push_back(column.name);
    return names;
  }

  ModelRow NewRow() {
    ModelRow row;
    for (const ModelColumn& column : model_.columns) {
      if (const Cell cell = NewCell()) row[column.id] = *cell;
    }
    return row;
  }

  ModelRows NewRows(int64_t offset = 0) {
    ModelRows rows;
    const int64_t first = random_.Between(-5, 25);
    for (int64_t count = random_.Between(1, 30); count > 0; --count) {
      const int64_t device = random_.Between(1, kDevices);
      rows[{device, (kStep * (first + random_.Between(0, 7))) + device + offset}] = NewRow();
    }
    return rows;
  }

  ModelRows NewValuesForOldRows(const ModelRows& old) {
    ModelRows rows;
    const int64_t odds = Pick(std::vector{1, 2, 10});
    for (const auto& [key, row] : old) {
      if (random_.OneIn(odds)) rows[key] = NewRow();
    }
    return rows;
  }

  ModelFilter NewFilter(const Model& model, int depth = 1) {
    if (depth > 0 && random_.OneIn(2)) {
      const ModelFilter a = NewFilter(model, depth - 1);
      const ModelFilter b = NewFilter(model, depth - 1);
      const bool both = !random_.OneIn(3);
      return {Cat("(", a.text, both ? " AND " : " OR ", b.text, ")"),
              [=](const ModelKey& key, const ModelRow& row) {
                return both ? a.test(key, row) && b.test(key, row)
                            : a.test(key, row) || b.test(key, row);
              }};
    }
    const ModelColumn column = Pick(model.columns);
    const int64_t value = random_.Between(drift_ / 2, drift_ + 5);
    const bool is_number = arrow::is_numeric(column.type->id());
    switch (random_.Between(0, 5)) {
      case 0:
        return {Cat("device = '", 1 + (value % kDevices), "'"),
                [=](const ModelKey& key, auto&) { return key.first == 1 + (value % kDevices); }};
      case 1: {
        const int64_t from = random_.Between(-50, 300);
        return {Cat("t BETWEEN ", from, " AND ", from + 40), [=](const ModelKey& key, auto&) {
                  return key.second >= from && key.second <= from + 40;
                }};
      }
      case 2:
        if (is_number)
          return {Cat(column.name, " > ", value),
                  [=](auto&, const ModelRow& row) { return CellOf(row, column) > value; }};
        break;
      case 3:
        if (is_number)
          return {Cat("NOT ", column.name, " >= ", value), [=](auto&, const ModelRow& row) {
                    return CellOf(row, column).value_or(value) < value;
                  }};
        break;
      case 4:
        if (column.type->id() == arrow::Type::LIST) break;
        return {is_number ? Cat(column.name, " = ", value) : Cat(column.name, " = '", value, "'"),
                [=](auto&, const ModelRow& row) { return CellOf(row, column) == value; }};
      default:
        break;
    }
    return {column.name + " IS NULL",
            [=](auto&, const ModelRow& row) { return !CellOf(row, column); }};
  }

  static ModelRows Matching(ModelRows rows, const ModelFilter& filter) {
    std::erase_if(rows, [&](const auto& entry) { return !filter.test(entry.first, entry.second); });
    return rows;
  }

  void Append() {
    ModelRows rows = NewRows();
    std::erase_if(rows, [&](const auto& entry) { return InBucketOf(entry.first).has_value(); });
    table_.Append(SourceOf(rows, model_.columns));
    model_.Set(rows, model_.columns);
  }

  void Update() {
    const auto columns = SomeColumns();
    const ModelRows rows = NewValuesForOldRows(model_.rows);
    const UpdateReport report = table_.UpdateRows(
        SourceOf(rows, columns), {NamesIn(columns), table_.version(), std::nullopt, Mode()});
    EXPECT_EQ(report.rows_updated, rows.size());
    model_.Set(rows, columns);
  }

  void RebasedUpdate() {
    const auto [version, then] =
        *std::prev(history_.end(), std::min<int64_t>(std::ssize(history_), random_.Between(1, 4)));
    const std::vector columns = {Pick(model_.columns)};
    const ModelRows rows = NewValuesForOldRows(then.rows);
    const auto update = [&, version = version] {
      table_.UpdateRows(SourceOf(rows, columns), {NamesIn(columns), version, std::nullopt, Mode(),
                                                  Match::kOne, OnConflict::kRebase});
    };
    for (const auto& [key, row] : rows) {
      if (model_.rows.contains(key) &&
          CellOf(model_.rows[key], columns[0]) == CellOf(then.rows.at(key), columns[0]))
        continue;
      EXPECT_THROW(update(), ConflictError);
      return;
    }
    update();
    model_.Set(rows, columns);
  }

  // It rests on a version a few commits back, and may name rows that have come since.
  void SetColumns() {
    const auto [version, then] =
        *std::prev(history_.end(), std::min<int64_t>(std::ssize(history_), random_.Between(1, 4)));
    std::vector columns = {Pick(model_.columns)};
    const bool adds = model_.columns.size() < 6 && random_.OneIn(2);
    if (adds) model_.columns.push_back(columns.emplace_back(NewColumn()));
    const ModelRows rows = NewValuesForOldRows(model_.rows);
    const auto set = [&, version = version] {
      return table_.SetColumns(SourceOf(rows, columns),
                               {.mode = Mode(), .expected_version = version});
    };
    for (const auto& [key, row] : rows) {
      const Cell before =
          then.rows.contains(key) ? CellOf(then.rows.at(key), columns[0]) : std::nullopt;
      if (CellOf(model_.rows.at(key), columns[0]) == before) continue;
      EXPECT_THROW(set(), ConflictError);
      if (adds) model_.columns.pop_back();
      return;
    }
    EXPECT_EQ(set().columns_added.size(), adds ? 1 : 0);
    model_.Set(rows, columns);
  }

  // One flush of several writes, each with columns of its own, and with rows that share buckets.
  void Flush() {
    const auto duplicates =
        Pick(std::vector{Duplicates::kError, Duplicates::kFirst, Duplicates::kLast});
    int64_t given_back = 0;
    const OnRefusal count = [&](const GivenRows& rows, const Error&) {
      for (const BatchPtr& batch : rows.batches) given_back += batch->num_rows();
    };
    Writer writer = table_.NewWriter({.flush_ms = 3'600'000,
                                      .duplicates = duplicates,
                                      .new_columns = NewColumns::kAdd,
                                      .mode = Mode(),
                                      .on_error = count,
                                      .maintain = false});
    int64_t repeated = 0;
    for (int64_t writes = random_.Between(1, 3); writes > 0; --writes) {
      if (duplicates == Duplicates::kLast && model_.columns.size() < 6 && random_.OneIn(4))
        model_.columns.push_back(NewColumn());
      std::vector<ModelColumn> columns = SomeColumns();
      if (columns.back().id != model_.columns.back().id) columns.push_back(model_.columns.back());
      const ModelRows rows = NewRows(/*offset=*/random_.OneIn(3) ? 5 : 0);
      writer.Write(SourceOf(rows, columns));
      for (const auto& [key, row] : rows) {
        const auto other = InBucketOf(key);
        repeated += other ? 1 : 0;
        if (other && duplicates != Duplicates::kLast) continue;
        if (other && other != key) model_.rows.erase(*other);
        model_.Set({{key, row}}, columns);
      }
    }
    writer.Close();
    const WriterStats stats = writer.stats();
    EXPECT_EQ(stats.rows_replaced + stats.rows_dropped + stats.rows_refused, repeated);
    EXPECT_EQ(given_back, duplicates == Duplicates::kError ? repeated : 0);
    EXPECT_EQ(stats.rows_written, stats.rows_committed + stats.rows_dropped + stats.rows_refused);
  }

  std::optional<ModelKey> InBucketOf(const ModelKey& key) const {
    const int64_t start = FloorDiv(key.second, kStep) * kStep;
    const auto row = model_.rows.lower_bound({key.first, start});
    const bool is_inside =
        row != model_.rows.end() && row->first < ModelKey(key.first, start + kStep);
    return is_inside ? std::optional(row->first) : std::nullopt;
  }

  void UpdateAllRowsOfADevice() {
    if (model_.rows.empty()) return;
    const int64_t device = Pick(model_.rows).first.first;
    const ModelColumn column = Pick(model_.columns);
    const ModelRow values = NewRow();
    const Source source =
        SourceOf({arrow::field("device", arrow::utf8()), arrow::field(column.name, column.type)},
                 {ArrayOfCells({device}, arrow::utf8()),
                  ArrayOfCells({CellOf(values, column)}, column.type)});
    table_.UpdateRows(
        source,
        {{column.name}, table_.version(), std::vector<std::string>{"device"}, Mode(), Match::kAll});
    for (const auto& [key, row] : model_.rows) {
      if (key.first == device) model_.Set({{key, values}}, {column});
    }
  }

  void UpdateWhere() {
    const ModelFilter filter = NewFilter(model_);
    const ModelColumn column = Pick(model_.columns);
    const ModelRow values = NewRow();
    const ModelRows rows = Matching(model_.rows, filter);
    const auto constant = Unwrap(ArrayOfCells({CellOf(values, column)}, column.type)->GetScalar(0));
    EXPECT_EQ(table_.UpdateWhere(filter.text, {{column.name, constant}}, Mode()).rows_updated,
              rows.size());
    for (const auto& [key, row] : rows) model_.Set({{key, values}}, {column});
  }

  void Backfill() {
    const ModelFilter filter = random_.OneIn(2)
                                   ? NewFilter(model_)
                                   : ModelFilter{"TRUE", [](auto&, auto&) { return true; }};
    const ModelColumn read = Pick(model_.columns);
    if (model_.columns.size() < 6 && random_.OneIn(2)) model_.columns.push_back(NewColumn());
    const ModelColumn written = model_.columns.back();
    const auto schema = arrow::schema({arrow::field(written.name, written.type)});
    const Compute add_one = [&](const BatchPtr& batch) {
      auto cells = CellsOf(*Unwrap(arrow::Table::FromRecordBatches({batch})), read.name);
      for (Cell& cell : cells) cell = cell.value_or(0) + 1;
      return arrow::RecordBatch::Make(schema, batch->num_rows(),
                                      {ArrayOfCells(cells, written.type)});
    };
    table_.Backfill(add_one, {{read.name},
                              {},
                              schema,
                              filter.text,
                              Mode(),
                              random_.OneIn(3) ? std::optional("job") : std::nullopt});
    for (const auto& [key, row] : Matching(model_.rows, filter))
      model_.rows[key][written.id] = CellOf(row, read).value_or(0) + 1;
  }

  void Upsert() {
    const auto columns = SomeColumns();
    ModelRows rows = NewRows();
    std::erase_if(rows, [&](const auto& entry) {
      return InBucketOf(entry.first).value_or(entry.first) != entry.first;
    });
    UpsertOptions options{.mode = Mode(), .nulls = random_.OneIn(3) ? Nulls::kKeep : Nulls::kClear};
    size_t deleted = 0;
    if (random_.OneIn(3)) {
      const ModelFilter filter = NewFilter(model_);
      options.delete_missing = filter.text;
      deleted = std::erase_if(model_.rows, [&](const auto& entry) {
        return filter.test(entry.first, entry.second) && !rows.contains(entry.first);
      });
    }
    const size_t before = model_.rows.size();
    ModelRows stored = rows;
    for (auto& [key, row] : stored) {
      if (options.nulls == Nulls::kKeep && model_.rows.contains(key))
        row.merge(ModelRow(model_.rows[key]));
    }
    model_.Set(stored, columns);
    const UpsertReport report = table_.Upsert(SourceOf(rows, columns), options);
    EXPECT_EQ(report.rows_deleted, deleted);
    EXPECT_EQ(report.rows_inserted, model_.rows.size() - before);
    EXPECT_EQ(report.rows_inserted + report.rows_updated, rows.size());
  }

  void Delete() {
    const ModelFilter filter = NewFilter(model_, 0);
    const size_t rows = std::erase_if(
        model_.rows, [&](const auto& entry) { return filter.test(entry.first, entry.second); });
    EXPECT_EQ(table_.DeleteWhere(filter.text, random_.OneIn(3) ? DeleteMode::kCopyOnWrite
                                                               : DeleteMode::kMergeOnRead),
              rows);
  }

  void DeleteByEquality() {
    const ModelColumn column = Pick(model_.columns);
    const ModelRows some = NewRows();
    if (column.type->id() == arrow::Type::LIST || column.type->id() == arrow::Type::DOUBLE ||
        model_.rows.empty()) {
      table_.DeleteByEquality(SourceOf(some, {}), {"device", "t"});
      std::erase_if(model_.rows, [&](const auto& entry) { return some.contains(entry.first); });
      return;
    }
    const auto [key, row] = Pick(model_.rows);
    table_.DeleteByEquality(SourceOf({{key, row}}, {column}), {column.name});
    std::erase_if(model_.rows, [&, value = CellOf(row, column)](const auto& entry) {
      return CellOf(entry.second, column) == value;
    });
  }

  void ChangeSchema() {
    const auto column = model_.columns.begin() + random_.Between(0, std::ssize(model_.columns) - 1);
    SchemaUpdate update = table_.UpdateSchema();
    if (column->type->id() == arrow::Type::INT32) {
      update.WidenColumn({column->name}, column->type = arrow::int64());
    } else if (random_.OneIn(3)) {
      update.RenameColumn({column->name}, column->name + "r");
      column->name += "r";
    } else if (std::ssize(model_.columns) > random_.Between(2, 5)) {
      update.DropColumn({column->name});
      model_.columns.erase(column);
    } else {
      model_.columns.push_back(NewColumn());
      update.AddColumn({model_.columns.back().name}, model_.columns.back().type);
    }
    update.Commit();
  }

  void Rollback() {
    const auto [version, then] = Pick(history_);
    if (then.rows.empty()) return;
    table_.Rollback({.version = version});
    model_.rows = then.rows;
  }

  // A tag folds its state, or a copy of it.
  void Tag() {
    const auto [version, then] = random_.OneIn(2) ? Pick(history_) : *history_.rbegin();
    if (then.rows.empty()) return;
    const std::string name = Cat("tag", table_.version());
    table_.Tag(name, version);
    ASSERT_EQ(then.Read(*table_.NewScan({.tag = name}).ToTable()), then.Visible());
    if (!random_.OneIn(3)) table_.DropTag(name);
  }

  // Tags lose rows too, by their keys, so only the current state is known afterwards.
  void Erase() {
    const ModelFilter filter = NewFilter(model_, 0);
    const size_t rows = std::erase_if(
        model_.rows, [&](const auto& entry) { return filter.test(entry.first, entry.second); });
    const EraseReport report = table_.Erase(filter.text);
    EXPECT_EQ(report.rows_erased, rows) << filter.text;
    EXPECT_TRUE(table_.Erase(filter.text).no_op) << filter.text;
    if (!report.no_op) history_.clear();
  }

  void Clean() {
    if (random_.OneIn(3)) {
      table_.ExpireSnapshots({.keep_last = random_.Between(1, 6)});
      std::erase_if(history_, [&](const auto& entry) { return !IsKept(entry.first); });
    }
    table_.Vacuum(NowMs(), /*apply=*/true);
  }

  bool IsKept(uint64_t version) const {
    try {
      table_.NewScan({.version = version});
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  void DamageIndexes() {
    const std::string path =
        folder_ / Cat("table/_intarsia/", random_.OneIn(3) ? "head.json" : "last-values.parquet");
    if (!std::filesystem::exists(path)) return;
    const std::string saved = folder_ / "saved";
    if (random_.OneIn(3)) {
      std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
    } else if (std::filesystem::exists(saved) && random_.OneIn(2)) {
      std::filesystem::rename(saved, path);
    } else {
      std::filesystem::rename(path, saved);
    }
  }

  void CheckScans() {
    ASSERT_EQ(model_.Read(*table_.NewScan().ToTable()), model_.Visible());
    const auto [version, then] = random_.OneIn(2) ? Pick(history_) : *history_.rbegin();
    const ModelFilter filter = NewFilter(then);
    const Scan scan = table_.NewScan({.filter = filter.text, .version = version});
    const ModelRows expected = Matching(then.Visible(), filter);
    ASSERT_EQ(then.Read(*scan.ToTable()), expected) << filter.text << " at version " << version;
    ASSERT_EQ(scan.Count(), expected.size()) << filter.text << " at version " << version;
  }

  void CheckLatest() {
    ModelRows expected;
    for (const auto& [key, row] : model_.Visible()) {
      if (!expected.empty() && expected.rbegin()->first.first == key.first)
        expected.erase(std::prev(expected.end()));
      expected[key] = row;
    }
    ASSERT_EQ(model_.Read(*table_.Latest()), expected);
  }

  void CheckCoverage() {
    const auto column = random_.OneIn(2) ? std::optional(Pick(model_.columns)) : std::nullopt;
    const int64_t every = kStep * Pick(std::vector{1, 1, 3}) + (random_.OneIn(8) ? 1 : 0);
    std::map<int64_t, std::set<int64_t>> filled;
    int64_t first = INT64_MAX;
    int64_t last = INT64_MIN;
    for (const auto& [key, row] : model_.rows) {
      const int64_t bucket = FloorDiv(key.second, every);
      first = std::min(first, bucket);
      last = std::max(last, bucket);
      auto& buckets = filled[key.first];
      if (!column || CellOf(row, *column)) buckets.insert(bucket);
    }
    std::map<std::string, std::vector<Cell>> expected = {{"device", {}}};
    for (const auto& [device, buckets] : filled) {
      int64_t longest = 0;
      for (int64_t bucket = first, gap = 0; bucket <= last; ++bucket) {
        gap = buckets.contains(bucket) ? 0 : gap + every;
        longest = std::max(longest, gap);
      }
      expected["device"].emplace_back(device);
      expected["filled"].emplace_back(buckets.size());
      expected["expected"].emplace_back(last - first + 1);
      expected["longest_gap"].emplace_back(longest);
    }
    const auto found = table_.Coverage(
        {.every = Cat(every), .column = column ? std::optional(column->name) : std::nullopt});
    for (const auto& [name, cells] : expected) ASSERT_EQ(CellsOf(*found, name), cells) << name;
  }

  // Applying the changes to the old rows must give the new ones, with no change to spare.
  void CheckChanges() {
    const auto [version, then] = Pick(history_);
    ModelRows rows = Model{model_.columns, then.rows}.Visible();
    const auto changes = Unwrap(table_.ChangesBetween({version})->ToTable());
    std::vector<ModelColumn> changed = model_.columns;
    std::erase_if(changed, [&](const ModelColumn& column) {
      return !changes->GetColumnByName("new_" + column.name);
    });
    const auto side = [&](const std::string& prefix) {
      Model named{changed};
      for (ModelColumn& column : named.columns) column.name.insert(0, prefix);
      return named.Read(*changes);
    };
    const ModelRows olds = side("old_");
    const ModelRows news = side("new_");
    const auto devices = CellsOf(*changes, "device");
    const auto times = CellsOf(*changes, "t");
    for (size_t i = 0; i < times.size(); ++i) {
      const ModelKey key(*devices[i], *times[i]);
      const std::string change =
          Unwrap(changes->GetColumnByName("change")->GetScalar(static_cast<int64_t>(i)))
              ->ToString();
      ASSERT_EQ(rows.contains(key), change != "insert");
      ASSERT_TRUE(change != "update" || olds.at(key) != news.at(key));
      for (const ModelColumn& column : changed)
        ASSERT_EQ(CellOf(olds.at(key), column), CellOf(rows[key], column));
      Model applied{{}, std::move(rows)};
      applied.Set({{key, news.at(key)}}, changed);
      rows = std::move(applied.rows);
      if (change == "delete") rows.erase(key);
    }
    ASSERT_EQ(rows, model_.Visible()) << "since version " << version;
  }

  void Remember() { history_[table_.version()] = model_; }

  TemporaryFolder folder_;
  RandomData random_;
  int last_id_ = 0;
  int64_t drift_ = 0;
  Model model_;
  std::map<uint64_t, Model> history_;
  TimeSeriesTable table_;
};

TEST_P(ModelTest, AgreesAfterEveryStep) {
  const std::multimap<std::string, std::function<void()>> steps = {
      {"append", [&] { Append(); }},
      {"append", [&] { Append(); }},
      {"append", [&] { Append(); }},
      {"update", [&] { Update(); }},
      {"update", [&] { Update(); }},
      {"rebased update", [&] { RebasedUpdate(); }},
      {"set columns", [&] { SetColumns(); }},
      {"flush", [&] { Flush(); }},
      {"flush", [&] { Flush(); }},
      {"update all", [&] { UpdateAllRowsOfADevice(); }},
      {"update where", [&] { UpdateWhere(); }},
      {"backfill", [&] { Backfill(); }},
      {"upsert", [&] { Upsert(); }},
      {"delete", [&] { Delete(); }},
      {"delete by equality", [&] { DeleteByEquality(); }},
      {"erase", [&] { Erase(); }},
      {"change schema", [&] { ChangeSchema(); }},
      {"fold or optimize",
       [&] { std::ignore = random_.OneIn(2) ? table_.Fold().rows : table_.Optimize().rows; }},
      {"maintain",
       [&] { table_.Maintain({.fold = random_.OneIn(3), .optimize = random_.OneIn(3)}); }},
      {"rollback", [&] { Rollback(); }},
      {"tag", [&] { Tag(); }},
      {"clean", [&] { Clean(); }},
      {"damage indexes", [&] { DamageIndexes(); }},
      {"reopen", [&] { (table_ = TimeSeriesTable::Open(table_.root())).Upgrade(); }},
  };
  for (int count = 0; count < 80 && !HasFailure(); ++count, drift_ += 2) {
    const auto [name, step] = Pick(steps);
    SCOPED_TRACE(Cat("step ", count, ": ", name));
    step();
    Remember();
    CheckScans();
    // Not every time, so that the index is also found stale by several commits.
    if (GetParam() % 2 == 0 || random_.OneIn(3)) CheckLatest();
    CheckCoverage();
    if (random_.OneIn(3)) CheckChanges();
  }
  for (const Problem& problem : table_.Verify(/*deep=*/true).problems)
    ADD_FAILURE() << problem.message;
}

int SeedCount() {
  const char* given = std::getenv("INTARSIA_MODEL_SEEDS");
  return given != nullptr ? std::stoi(given) : 12;
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, testing::Range(0, SeedCount()));

}  // namespace

}  // namespace intarsia
