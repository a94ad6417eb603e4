// Runs a writer for a day of a simulated clock, which ends now. It makes a table in a real folder,
// for other engines to read, and prints the folder's size after each hour as a line of JSON.
//
// Usage: intarsia_day_of_flushes FOLDER SECONDS_BETWEEN_FLUSHES HOURS_OF_SNAPSHOT_AGE
//
// Each flush adds a row for each of ten devices, with the number of the flush as its value, and
// every tenth patches a row of the flush before. An hour before the end, a mistake clears every
// value.
#include <arrow/api.h>

#include <filesystem>
#include <iostream>

#include "faults/simulated_world.h"
#include "intarsia/table.h"

namespace intarsia {
namespace {

constexpr int64_t kHourMs = 3'600'000;

Row Reading(int device, int64_t time_ms, int64_t value) {
  static const auto kTime = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  return {{{"device", arrow::MakeScalar("device-" + std::to_string(device))},
           {"ts", std::make_shared<arrow::TimestampScalar>(time_ms * 1000, kTime)},
           {"value", arrow::MakeScalar(value)}}};
}

void PrintSizes(const Table& table, int64_t hour) {
  uintmax_t bytes = 0;
  int64_t files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(table.root())) {
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
    ++files;
  }
  std::cout << R"({"hour": )" << hour << R"(, "folder_bytes": )" << bytes << R"(, "files": )"
            << files << R"(, "live_bytes": )" << table.Info().size_bytes
            << R"(, "metadata_file_bytes": )" << table.metadata_json().size() << "}\n";
}

void RunDay(const std::string& root, int64_t period_ms, int64_t age_hours) {
  const int64_t end_ms = NowMs();
  const int64_t start_ms = end_ms - (24 * kHourMs);
  SimulatedWorld world(0);
  world.Advance(start_ms - NowMs());
  TimeSeriesOptions options;
  options.index = {"ts", "timestamp", std::nullopt, {"device"}};
  options.properties["history.expire.max-snapshot-age-ms"] = std::to_string(age_hours * kHourMs);
  Table table = TimeSeriesTable::Create(root, options);
  Writer writer =
      table.NewWriter({.flush_ms = 1, .duplicates = Duplicates::kLast, .mode = UpdateMode::kPatch});
  int64_t last_ms = 0;
  for (int64_t flush = 0, hour = 1; hour <= 24; ++flush) {
    for (int device = 0; device < 10; ++device) writer.Write({Reading(device, NowMs(), flush)});
    if (flush % 10 == 9) writer.Write({Reading(0, last_ms, -flush)});
    last_ms = NowMs();
    // So that the last hour has many more flushes than are always kept.
    world.Advance(hour >= 23 ? std::min<int64_t>(period_ms, 15'000) : period_ms);
    if (NowMs() < start_ms + (hour * kHourMs)) continue;
    PrintSizes(table, hour);
    if (hour++ == 23)
      Table::Open(root).UpdateWhere("TRUE", {{"value", arrow::MakeNullScalar(arrow::float64())}});
  }
  writer.Close();
}

}  // namespace
}  // namespace intarsia

int main(int count, char** arguments) {
  try {
    if (count != 4)
      throw std::invalid_argument("Give a folder, the seconds between flushes, and hours of age.");
    intarsia::RunDay(arguments[1], std::stoll(arguments[2]) * 1000, std::stoll(arguments[3]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
