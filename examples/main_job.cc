// Loads a time series, adds a column, fills it by key, and queries it, in C++ alone.
//
// Usage: main_job examples/weather.csv lake/air/weather
#include <arrow/api.h>
#include <arrow/compute/api.h>

#include <iostream>

#include "intarsia/read_file.h"
#include "intarsia/table.h"

namespace {

// Turns a stream of (origin, time_hour, temp) into one of (origin, time_hour, temp_c).
intarsia::Source InCelsius(const intarsia::Source& readings) {
  const auto temp_c = arrow::field("temp_c", arrow::float64());
  const auto next = [=]() -> arrow::Result<std::shared_ptr<arrow::RecordBatch>> {
    ARROW_ASSIGN_OR_RAISE(auto batch, readings->Next());
    if (!batch) return batch;
    ARROW_ASSIGN_OR_RAISE(auto above_freezing,
                          arrow::compute::Subtract(batch->column(2), arrow::Datum(32.0)));
    ARROW_ASSIGN_OR_RAISE(auto celsius, arrow::compute::Divide(above_freezing, arrow::Datum(1.8)));
    return batch->SetColumn(2, temp_c, celsius.make_array());
  };
  const auto schema = readings->schema()->SetField(2, temp_c).ValueOrDie();
  return arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next), schema)
      .ValueOrDie();
}

void Run(const std::string& csv_file, const std::string& table_root) {
  intarsia::TimeSeriesOptions options;
  options.index = {.index_column = "time_hour",
                   .index_type = "timestamp",
                   .index_granularity = "1h",
                   .entity_columns = {"origin"}};
  auto table = intarsia::TimeSeriesTable::Create(table_root, options);
  table.Append(intarsia::ReadFile(csv_file));  // The first append sets the schema.

  // The values stream from the table back into it, as a new column.
  const std::vector<std::string> inputs = {"origin", "time_hour", "temp"};
  const auto report = table.SetColumns(InCelsius(table.NewScan({.columns = inputs}).ToReader()));
  std::cout << "Updated " << report.rows_updated << " rows at version " << report.committed_version
            << ": " << report.bytes_copied << " bytes copied, " << report.bytes_encoded
            << " encoded\n";

  std::cout << table.NewScan({.filter = "temp_c < 0"}).Count() << " rows are below freezing\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: main_job CSV_FILE TABLE_FOLDER\n";
    return 2;
  }
  try {
    Run(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
