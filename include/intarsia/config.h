// The resources and callbacks of the whole process.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "intarsia/message.h"

namespace intarsia {

struct ProgressEvent {
  std::string_view task;  // "Writing", "Matching keys", ...
  std::string_view unit;  // "rows", "files" or "bytes"
  int64_t done = 0;
  int64_t total = -1;  // -1 when unknown
  bool finished = false;
};

// Callbacks run only on the thread that made the call, never on a worker.
struct Config {
  // Bounds each call's sorting, matching and buffering; past it, data spills to `scratch_dir`.
  // The default is INTARSIA_MEMORY_LIMIT, else 1 GiB.
  int64_t memory_limit_bytes = 0;
  int threads = 0;          // Default: the cores that the process may use.
  std::string scratch_dir;  // Default: the system's temporary folder.

  // Called about ten times a second during a step, and once more when a reported step ends.
  std::function<void(const ProgressEvent&)> on_progress;
  // Called about ten times a second. Throw from it to abandon the call; nothing is committed.
  std::function<void()> check_interrupt;
  // Default: one line on standard error.
  std::function<void(const Message&)> on_warning;
};

// The current settings, with the defaults filled in.
Config GetConfig();

// Replaces the settings; zero and empty members mean their defaults. Throws InputError for a
// memory limit under 1 MiB, negative threads, or a scratch folder that does not exist.
void Configure(Config config);

// Reads "512MiB", "2 GB" or a plain number of bytes. Throws InputError.
int64_t ParseByteSize(std::string_view text);

// Totals since the process began, to see what pruning and the memory limit do.
struct Counters {
  int64_t parquet_files_opened = 0;
  int64_t column_chunks_decoded = 0;
  int64_t bytes_spilled = 0;
  int64_t cells_computed = 0;  // Of derived columns.
};
Counters GetCounters();

// The library's semantic version.
std::string_view LibraryVersion();

}  // namespace intarsia
