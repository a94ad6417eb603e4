// The upkeep that a writer does between its flushes.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "maintain/maintain.h"

namespace intarsia {

// Warns of a failure that nobody is there to catch, unless it is the same as the last.
class FailureWarnings {
 public:
  void Report(const Message& message);
  void Clear();

 private:
  std::mutex mutex_;
  std::string last_;
};

class WriterUpkeep {
 public:
  explicit WriterUpkeep(TableHandle& table);

  // Runs a round if one is due, once `flushing` is free. A failure is a warning.
  void RunIfDue(std::timed_mutex& flushing);

  // A flush would change files that the round is merging. So it waits, but only briefly.
  void LetRoundEnd() const;

  // Gives the round that is under way or due two seconds, and runs no other.
  void Finish(std::timed_mutex& flushing);

 private:
  using Clock = std::chrono::steady_clock;

  TableHandle& table_;
  std::mutex mutex_;  // Held during a round.
  Backlog backlog_;
  int64_t hourly_at_ms_;
  int64_t retention_at_ms_ = 0;
  int64_t retry_at_ms_ = 0;
  std::atomic<Clock::time_point> flushes_wait_until_;
  std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
  FailureWarnings warnings_;
};

}  // namespace intarsia
