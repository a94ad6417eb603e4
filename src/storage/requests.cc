#include "storage/requests.h"

#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/parallel.h"
#include "base/progress.h"

namespace intarsia {
namespace {

constexpr size_t kMaxRequestsOfLoop = 32;
// Loops nest. Past this many helpers in the process, callers work through their loops alone.
constexpr int kMaxRequestHelpers = 128;
std::atomic<int> request_helpers = 0;

}  // namespace

void ConcurrentFor(size_t count, const std::function<void(size_t)>& body) {
  if (count == 0) return;
  std::atomic<size_t> next = 1;
  std::mutex mutex;
  std::exception_ptr error;
  size_t failed_item = count;
  const auto work = [&](size_t first) {
    for (size_t i = first; i < count; i = next++) {
      try {
        body(i);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (i < failed_item) error = std::current_exception();
        failed_item = std::min(i, failed_item);
      }
    }
  };
  const auto help = [&] {
    const Unattended without_callbacks;
    work(next++);
  };
  std::vector<std::thread> helpers;
  helpers.reserve(kMaxRequestsOfLoop);
  try {
    while (helpers.size() + 1 < std::min(count, kMaxRequestsOfLoop) && next < count &&
           request_helpers < kMaxRequestHelpers) {
      helpers.emplace_back(help);
      ++request_helpers;
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  work(0);
  for (std::thread& helper : helpers) helper.join();
  request_helpers -= static_cast<int>(helpers.size());
  if (error) std::rethrow_exception(error);
}

void ForEachRequest(Storage& storage, size_t count, const std::function<void(size_t)>& body) {
  if (!storage.traits().has_round_trips) {
    ParallelFor(count, body);
    return;
  }
  ConcurrentFor(count, [&](size_t i) {
    CheckInterrupt();
    body(i);
  });
}

void InOneRoundTrip(Storage& storage, const std::vector<std::function<void()>>& steps) {
  if (storage.traits().has_round_trips) {
    ConcurrentFor(steps.size(), [&](size_t i) { steps[i](); });
  } else {
    for (const auto& step : steps) step();
  }
}

}  // namespace intarsia
