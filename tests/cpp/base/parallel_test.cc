#include "base/parallel.h"

#include <atomic>
#include <numeric>
#include <thread>

#include "fixtures.h"

namespace intarsia {
namespace {

TEST(ParallelTest, NestedLoopsRunEveryItemOnce) {
  const WithConfig config({.threads = 7});
  std::vector<std::atomic<int>> visits(size_t{40} * 40 * 5);
  ParallelFor(40, [&](size_t i) {
    ParallelFor(40, [&](size_t j) {
      ParallelFor(5, [&](size_t k) { ++visits[(((i * 40) + j) * 5) + k]; });
    });
  });
  EXPECT_TRUE(std::ranges::all_of(visits, [](auto& count) { return count == 1; }));
}

TEST(ParallelTest, TheFirstExceptionStopsTheLoopsAroundIt) {
  const WithConfig config({.threads = 4});
  const auto run = [] {
    ParallelFor(SIZE_MAX / 2, [](size_t i) {
      ParallelFor(10, [&](size_t j) {
        if (i == 100 && j == 5) throw InputError("item 100");
      });
    });
  };
  EXPECT_THAT(run, FailsWith<InputError>("item 100"));
}

TEST(ParallelTest, AnInterruptIsCheckedOnTheCallingThreadOnly) {
  const auto caller = std::this_thread::get_id();
  const WithConfig config({.threads = 4, .check_interrupt = [&] {
                             EXPECT_EQ(std::this_thread::get_id(), caller);
                             throw InputError("interrupted");
                           }});
  EXPECT_THAT([] { ParallelFor(SIZE_MAX / 2, [](size_t) {}); },
              FailsWith<InputError>("interrupted"));
}

TEST(ParallelTest, OrderedResultsAreConsumedInOrder) {
  const WithConfig config({.threads = 4});
  std::vector<size_t> seen;
  ParallelOrdered(
      100, 7, [](size_t i) { return i * 2; },
      [&](size_t i, size_t doubled) { seen.push_back(doubled - i); });
  std::vector<size_t> expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(seen, expected);
}

}  // namespace
}  // namespace intarsia
