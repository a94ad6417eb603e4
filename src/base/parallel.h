// Parallel loops. They nest freely: the caller works through its own loop, idle workers join in,
// and nobody waits for an item that is not already running.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace intarsia {

size_t ThreadCount();

// Calls body(0) to body(count - 1). After an exception no more items start, and the first
// exception is thrown once the running ones have ended.
void ParallelFor(size_t count, const std::function<void(size_t)>& body);

// Throws if the user interrupted the call or an enclosing loop has failed. Long serial loops call
// it; ParallelFor does so between items.
void CheckInterrupt();

// Calls produce(i) in parallel and consume(i, result) in order. One wave of results is consumed
// while the next is produced, so at most two waves are held.
template <typename Produce, typename Consume>
void ParallelOrdered(size_t count, size_t wave_size, Produce&& produce, Consume&& consume) {
  using Result = std::optional<decltype(produce(size_t{0}))>;
  std::vector<Result> ready;
  for (size_t begin = 0; begin < count || !ready.empty();) {
    std::vector<Result> wave(std::min(wave_size, count - begin));
    ParallelFor(1 + wave.size(), [&](size_t task) {
      if (task > 0) {
        wave[task - 1].emplace(produce(begin + task - 1));
        return;
      }
      for (size_t i = 0; i < ready.size(); ++i) {
        consume(begin - ready.size() + i, std::move(*ready[i]));
        ready[i].reset();
      }
    });
    begin += wave.size();
    ready = std::move(wave);
  }
}

}  // namespace intarsia
