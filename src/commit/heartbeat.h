// A side file that tells other processes that a call is still at work.
#pragma once

#include <memory>
#include <string>

#include "base/clock.h"
#include "catalog/table_state.h"

namespace intarsia {

// It writes the file anew after each period, up to `max_beats` times, and removes it at the end. So
// the file of a killed process soon shows its age. No failure is reported.
class Heartbeat {
 public:
  Heartbeat(const TableState& state, const std::string& name, int64_t period_us, int64_t max_beats);
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  void BeatNow() const;

 private:
  struct File;

  std::shared_ptr<File> file_;
  std::unique_ptr<Timer> timer_;
};

}  // namespace intarsia
