// Whether calls of this process are working on a table, for the background worker's sake.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include "catalog/table_state.h"

namespace intarsia {

// Shared by all handles on one table.
struct Activity {
  std::atomic<int> readers = 0;
  std::atomic<int> writers = 0;
  std::atomic<int> strict_writers = 0;  // Those of them that any other commit makes fail.
  std::atomic<int64_t> writes_ended = 0;

  static std::shared_ptr<Activity> Of(const TableState& state);
};

// Counts as one call for as long as it lives, unless it is made by unattended work.
class Busy {
 public:
  enum class As : uint8_t { kReader, kWriter, kStrictWriter };

  Busy(const TableState& state, As role);
  ~Busy();
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;

 private:
  std::shared_ptr<Activity> activity_;
  As role_;
};

}  // namespace intarsia
