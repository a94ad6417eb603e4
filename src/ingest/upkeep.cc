#include "ingest/upkeep.h"

#include <thread>

#include "base/clock.h"
#include "base/progress.h"
#include "base/settings.h"
#include "base/text.h"
#include "catalog/outcomes.h"

namespace intarsia {
namespace {

constexpr int64_t kHourMs = 3'600'000;

// Unwinds a round. It is no std::exception, so that no step takes it for a failure.
struct OutOfTime {};

}  // namespace

void FailureWarnings::Report(const Message& message) {
  std::unique_lock lock(mutex_);
  const bool is_new = std::exchange(last_, message) != message;
  lock.unlock();
  if (is_new) BestEffort([&] { Warn(message); });
}

void FailureWarnings::Clear() {
  const std::scoped_lock lock(mutex_);
  last_.clear();
}

WriterUpkeep::WriterUpkeep(TableHandle& table)
    : table_(table), backlog_(table.state()->metadata()), hourly_at_ms_(NowMs() + kHourMs) {}

void WriterUpkeep::RunIfDue(std::timed_mutex& flushing) {
  const std::scoped_lock lock(mutex_);
  const TableStatePtr state = table_.state();
  const int64_t now_ms = NowMs();
  const bool is_due = backlog_.HasPiledUp(state->metadata()) || now_ms >= hourly_at_ms_;
  if (!is_due || now_ms < retry_at_ms_ || Clock::now() > deadline_.load()) return;
  constexpr std::chrono::milliseconds kLongestWait(500);
  flushes_wait_until_ = Clock::now() + kLongestWait;
  if (flushing.try_lock_for(kLongestWait)) flushing.unlock();
  try {
    const Unattended unattended([this] {
      if (Clock::now() > deadline_.load()) throw OutOfTime();
    });
    // Retention rewrites a file each time that it runs.
    const bool applies_retention = now_ms >= retention_at_ms_;
    Maintain(table_, {.retention = applies_retention}, /*is_in_background=*/true);
    if (applies_retention) retention_at_ms_ = now_ms + kHourMs;
    hourly_at_ms_ = now_ms + kHourMs;
    backlog_.Clear(state->metadata());
    warnings_.Clear();
  } catch (const OutOfTime&) {  // NOLINT(bugprone-empty-catch): the next writer takes it up.
  } catch (const std::exception& error) {
    retry_at_ms_ = NowMs() + 10'000;
    warnings_.Report(
        Cat("The upkeep of ", state->root(), " failed, and will be tried again. ", error.what()));
  }
  flushes_wait_until_ = Clock::time_point();
}

void WriterUpkeep::LetRoundEnd() const {
  while (Clock::now() < flushes_wait_until_.load())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void WriterUpkeep::Finish(std::timed_mutex& flushing) {
  deadline_ = Clock::now() + std::chrono::seconds(2);
  RunIfDue(flushing);
  deadline_ = Clock::time_point();
  const std::scoped_lock no_round_is_running(mutex_);
}

}  // namespace intarsia
