// The settings with which arrays are parked in Arrow's own format.
#pragma once

#include <arrow/ipc/options.h>

namespace intarsia {

inline constexpr int kMaxIpcDepth = 256;

inline arrow::ipc::IpcWriteOptions IpcWriting() {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.allow_64bit = true;
  options.use_threads = false;
  options.max_recursion_depth = kMaxIpcDepth;
  return options;
}

inline arrow::ipc::IpcReadOptions IpcReading() {
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  options.max_recursion_depth = kMaxIpcDepth;
  return options;
}

}  // namespace intarsia
