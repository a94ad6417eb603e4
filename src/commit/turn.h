// A call that keeps losing races asks the other writers to wait for a moment. That is a courtesy:
// no commit is right or wrong because of it.
#pragma once

#include <optional>
#include <string>

#include "commit/heartbeat.h"

namespace intarsia {

inline constexpr const char* kTurnName = "turn";

// One transaction's part in it.
class Turn {
 public:
  // Holds the turn until Release, or for half a minute.
  void Take(const TableState& state);
  void Release() { heartbeat_.reset(); }
  bool is_held() const { return heartbeat_.has_value(); }

  // Whether another call holds the turn, and this one still has patience.
  bool IsAnothers(const TableState& state);
  // Returns when that call is done, or after 0.6 s of waiting in all.
  void Wait(const TableState& state);

 private:
  static constexpr int64_t kPatienceUs = 600'000;

  std::optional<Heartbeat> heartbeat_;
  std::optional<std::string> seen_;
  int64_t waited_us_ = 0;
};

}  // namespace intarsia
