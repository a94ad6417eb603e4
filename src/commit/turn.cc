#include "commit/turn.h"

#include "base/parallel.h"
#include "catalog/outcomes.h"
#include "catalog/side_files.h"

namespace intarsia {

void Turn::Take(const TableState& state) {
  if (!heartbeat_) heartbeat_.emplace(state, kTurnName, kPatienceUs / 4, /*max_beats=*/200);
  // Another holder may have removed the file.
  heartbeat_->BeatNow();
}

bool Turn::IsAnothers(const TableState& state) {
  seen_ = heartbeat_ || waited_us_ >= kPatienceUs ? std::nullopt : ReadSideFile(state, kTurnName);
  return seen_.has_value();
}

void Turn::Wait(const TableState& state) {
  ClockAndRandom& clock = CurrentClockAndRandom();
  const bool waits_in_full = waited_us_ == 0;
  bool has_beaten = false;
  for (int64_t pause_us = 2000; waited_us_ < kPatienceUs;
       pause_us = std::min<int64_t>(2 * pause_us, 25'000)) {
    const int64_t before_us = clock.NowMicros();
    clock.Sleep(pause_us);
    CheckInterrupt();
    const auto now = ReadSideFile(state, kTurnName);
    waited_us_ += std::max(pause_us, clock.NowMicros() - before_us);
    if (!now) return;
    has_beaten = has_beaten || now != seen_;
  }
  // Its holder is dead. No clocks are compared to see that, since two machines' may differ.
  if (waits_in_full && !has_beaten)
    BestEffort([&] { state.storage().Delete(SidePath(state, kTurnName)); });
}

}  // namespace intarsia
