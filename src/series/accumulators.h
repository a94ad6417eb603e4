// The summaries of the aggregates that do arithmetic. Each is made from values that are not null,
// and can take in the summary of later rows. Neither side is then empty. They have no
// constructors, so that they can lie in an Arrow buffer; all zeros is the summary of no rows.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/calendar.h"

namespace intarsia {

struct SumOverflow {};

inline bool FitsDecimal(Int128 unscaled) {
  constexpr Int128 kTen19 = Int128{10'000'000'000} * 1'000'000'000;
  return unscaled < kTen19 * kTen19 && unscaled > -kTen19 * kTen19;
}

inline double CheckedSum(double a, double b) { return a + b; }
inline Int128 CheckedSum(Int128 a, Int128 b) {
  Int128 sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw SumOverflow();
  return sum;
}

template <typename T>
using SumOf = std::conditional_t<std::is_floating_point_v<T>, double, Int128>;

template <typename T>
struct Total {
  using Input = T;
  int64_t count;
  SumOf<T> sum;

  static Total Of(std::span<const T> values, const int64_t* /*times*/) {
    // Separate sums need not wait for each other.
    std::array<SumOf<T>, 4> sums{};
    size_t i = 0;
    for (; i + sums.size() <= values.size(); i += sums.size()) {
#pragma GCC unroll 4
      for (size_t lane = 0; lane < sums.size(); ++lane)
        sums[lane] = CheckedSum(sums[lane], SumOf<T>{values[i + lane]});
    }
    for (; i < values.size(); ++i) sums[0] = CheckedSum(sums[0], SumOf<T>{values[i]});
    return {std::ssize(values),
            CheckedSum(CheckedSum(sums[0], sums[1]), CheckedSum(sums[2], sums[3]))};
  }
  void Append(const Total& later) { *this = {count + later.count, CheckedSum(sum, later.sum)}; }
};

// It measures from its first value, so that equal values have no spread at all, however large.
struct Spread {
  using Input = double;
  int64_t count;
  double origin;
  double mean;     // Above the origin.
  double squares;  // Of the distances from the mean.

  static Spread Of(std::span<const double> values, const int64_t* /*times*/) {
    Spread spread{std::ssize(values), values[0]};
    for (const double value : values) spread.mean += value - values[0];
    spread.mean /= static_cast<double>(spread.count);
    for (const double value : values) {
      const double distance = value - values[0] - spread.mean;
      spread.squares += distance * distance;
    }
    return spread;
  }
  void Append(const Spread& later) {
    const double distance = later.origin - origin + later.mean - mean;
    const double share =
        static_cast<double>(later.count) / static_cast<double>(count + later.count);
    squares += later.squares + (distance * distance * share * static_cast<double>(count));
    mean += distance * share;
    count += later.count;
  }
};

// Each value, times how long it holds.
struct Area {
  using Input = double;
  int64_t count;
  int64_t first_time;
  int64_t last_time;
  double last;
  double area;  // Up to the last time.

  // A value that holds for no time counts for nothing, even if it is infinite.
  static double Under(double value, int64_t from, int64_t until) {
    const uint64_t length = static_cast<uint64_t>(until) - static_cast<uint64_t>(from);
    return length == 0 ? 0 : value * static_cast<double>(length);
  }
  static Area Of(std::span<const double> values, const int64_t* times) {
    Area all{std::ssize(values), times[0], times[values.size() - 1], values.back()};
    for (size_t i = 1; i < values.size(); ++i)
      all.area += Under(values[i - 1], times[i - 1], times[i]);
    return all;
  }
  void Append(const Area& later) {
    *this = {count + later.count, first_time, later.last_time, later.last,
             area + Under(last, last_time, later.first_time) + later.area};
  }
};

// The steps of a counter, in which a fall is a reset to zero.
template <typename T>
struct Rise {
  using Input = T;
  int64_t count;
  T first;
  T last;
  SumOf<T> sum;

  static SumOf<T> Step(T from, T to) { return to < from ? to : SumOf<T>{to} - from; }
  static Rise Of(std::span<const T> values, const int64_t* /*times*/) {
    Rise rise{std::ssize(values), values[0], values.back()};
    for (size_t i = 1; i < values.size(); ++i) rise.sum += Step(values[i - 1], values[i]);
    return rise;
  }
  void Append(const Rise& later) {
    *this = {count + later.count, first, later.last, sum + Step(last, later.first) + later.sum};
  }
};

}  // namespace intarsia
