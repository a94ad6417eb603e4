#include "base/settings.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <thread>

#include "base/text.h"
#include "intarsia/errors.h"

#ifdef __linux__
#include <sched.h>
#endif

namespace intarsia {
namespace {

// Replaced settings are chained and never freed: a call may still be reading them, and their
// callbacks may belong to an interpreter that is gone by the time destructors run.
struct SettingsNode {
  Config config;
  const SettingsNode* previous;
};
std::atomic<const SettingsNode*> current_settings = nullptr;

int UsableCores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int64_t DefaultMemoryLimit() {
  const char* text = std::getenv("INTARSIA_MEMORY_LIMIT");
  if (text == nullptr || *text == '\0') return int64_t{1} << 30;
  try {
    return ParseByteSize(text);
  } catch (const InputError& error) {
    throw InputError(Cat("INTARSIA_MEMORY_LIMIT: ", error.what()));
  }
}

}  // namespace

int64_t ParseByteSize(std::string_view text) {
  static const std::map<std::string, double> kUnits = {
      {"", 1},         {"b", 1},        {"kb", 1e3},     {"mb", 1e6},    {"gb", 1e9},
      {"tb", 1e12},    {"k", 0x1p10},   {"m", 0x1p20},   {"g", 0x1p30},  {"t", 0x1p40},
      {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const std::string_view trimmed = Trim(text);
  const char* end = trimmed.data() + trimmed.size();
  double number = 0;
  const auto parsed = std::from_chars(trimmed.data(), end, number, std::chars_format::fixed);
  const auto unit = kUnits.find(AsciiLower(Trim({parsed.ptr, end})));
  const double bytes = unit == kUnits.end() ? 0 : number * unit->second;
  if (parsed.ec != std::errc() || !(bytes >= 1 && bytes < 0x1p62)) {
    throw InputError(Cat("'", text, "' is not a size. Write it as 512MiB, 2GB or in bytes."));
  }
  return static_cast<int64_t>(bytes);
}

void Configure(Config config) {
  if (config.memory_limit_bytes == 0) config.memory_limit_bytes = DefaultMemoryLimit();
  if (config.memory_limit_bytes < (1 << 20)) {
    throw InputError(
        Cat("The memory limit must be at least 1 MiB, not ", config.memory_limit_bytes, " bytes."));
  }
  if (config.threads < 0 || config.threads > 4096) {
    throw InputError(Cat("threads must be between 1 and 4096, not ", config.threads, "."));
  }
  if (config.threads == 0) config.threads = UsableCores();
  std::error_code error;
  if (config.scratch_dir.empty()) {
    config.scratch_dir = std::filesystem::temp_directory_path(error);
    if (error) config.scratch_dir = "/tmp";
  } else if (!std::filesystem::is_directory(config.scratch_dir, error)) {
    throw InputError(Cat("The scratch folder ", config.scratch_dir, " does not exist."),
                     config.scratch_dir);
  }
  current_settings = new SettingsNode{std::move(config), current_settings};
}

const Config& Settings() {
  if (current_settings == nullptr) Configure({});
  return current_settings.load()->config;
}

Config GetConfig() { return Settings(); }

void Warn(const Message& message) {
  if (const auto& on_warning = Settings().on_warning) {
    on_warning(message);
  } else {
    std::fprintf(stderr, "intarsia: %s\n", message.c_str());
  }
}

LiveCounters& Count() {
  static LiveCounters counters;
  return counters;
}

Counters GetCounters() {
  return {Count().parquet_files_opened, Count().column_chunks_decoded, Count().bytes_spilled,
          Count().cells_computed};
}

}  // namespace intarsia
