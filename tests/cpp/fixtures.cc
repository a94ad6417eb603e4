#include "fixtures.h"

#include <arrow/json/from_string.h>

#include "base/clock.h"

namespace intarsia {
namespace {

const bool kArrowIsReady = (InitializeArrow(), true);

arrow::FieldVector SeriesFields() {
  return {arrow::field("t", arrow::int64()), arrow::field("v", arrow::int64())};
}

}  // namespace

ArrayPtr FromJson(const ArrowType& type, const std::string& json) {
  return Unwrap(arrow::json::ArrayFromJSONString(type, json));
}

Source SourceOf(const arrow::FieldVector& fields, const Arrays& columns) {
  return Unwrap(arrow::RecordBatchReader::Make(
      {arrow::RecordBatch::Make(arrow::schema(fields), columns.at(0)->length(), columns)}));
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() / ("intarsia-test-" + RandomUuid())) {
  std::filesystem::create_directory(path_);
}

std::set<std::string> TemporaryFolder::Files() const {
  std::set<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
    if (!entry.is_directory()) files.insert(entry.path());
  }
  return files;
}

Table CreateSeries(const std::string& root, const std::shared_ptr<Storage>& storage) {
  TimeSeriesOptions options;
  options.index = {"t", "int64"};
  options.schema = arrow::schema(SeriesFields());
  return TimeSeriesTable::Create(root, options, storage);
}

Source SourceOf(const Series& rows) {
  std::vector<int64_t> index;
  std::vector<int64_t> values;
  for (const auto& [t, v] : rows) {
    index.push_back(t);
    values.push_back(v);
  }
  return SourceOf(SeriesFields(), {ArrayOf(index), ArrayOf(values)});
}

Series RowsOf(const Table& table, const ScanOptions& options) {
  Series rows;
  for (const BatchPtr& batch : Unwrap(table.NewScan(options).ToReader()->ToRecordBatches())) {
    const ArrayPtr values = CastArray(batch->GetColumnByName("v"), arrow::int64());
    for (int64_t i = 0; i < batch->num_rows(); ++i) {
      const int64_t t = ValuesOf<int64_t>(*batch->GetColumnByName("t"))[i];
      EXPECT_TRUE(rows.emplace(t, ValuesOf<int64_t>(*values)[i]).second)
          << "t=" << t << " occurs twice";
    }
  }
  return rows;
}

}  // namespace intarsia
