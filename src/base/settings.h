// The engine's side of intarsia/config.h.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "intarsia/config.h"

namespace intarsia {

// Stays valid for the life of the process, so reading it takes no lock that a fork could strand.
const Config& Settings();

inline int64_t MemoryLimit() { return Settings().memory_limit_bytes; }

void Warn(const Message& message);

struct LiveCounters {
  std::atomic<int64_t> parquet_files_opened = 0;
  std::atomic<int64_t> column_chunks_decoded = 0;
  std::atomic<int64_t> bytes_spilled = 0;
  std::atomic<int64_t> cells_computed = 0;
};
LiveCounters& Count();

}  // namespace intarsia
