#include "windows/sliding.h"

#include <arrow/builder.h>

#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "keys/key_codec.h"
#include "series/accumulators.h"
#include "series/summaries.h"

namespace intarsia {
namespace {

// A frame is a front part, for each row of which we hold the summary from there to the part's end,
// and a back part with one summary. When the front is used up, the back becomes the front. So
// nothing is ever subtracted. `use` is called for the frames that have rows. Empty frames too must
// only move forward.
template <typename Summary>
void Slide(const Frames& frames, const auto of_row, const auto joined, const auto use) {
  const std::span<const uint32_t> begins = frames.begins;
  const std::span<const uint32_t> ends = frames.ends;
  std::vector<Summary> front;  // From the last row of the front to its first.
  for (size_t i = 0; i < ends.size();) {
    const uint32_t middle = ends[i];
    const uint32_t length = middle - begins[i];
    if (length == 0) {
      ++i;
      continue;
    }
    if (front.size() < length) front.resize(length);
    Summary rest = front[0] = of_row(middle - 1);
    for (uint32_t j = 1; j < length; ++j) front[j] = rest = joined(of_row(middle - 1 - j), rest);

    const auto is_in_front = [&] { return i < ends.size() && begins[i] < middle; };
    for (; is_in_front() && ends[i] == middle; ++i) use(i, front[middle - 1 - begins[i]]);
    if (!is_in_front()) continue;
    Summary back = of_row(middle);
    for (uint32_t back_end = middle + 1; is_in_front(); ++i) {
      for (const uint32_t end = ends[i]; back_end < end; ++back_end)
        back = joined(back, of_row(back_end));
      use(i, joined(front[middle - 1 - begins[i]], back));
    }
  }
}

// With twice the digits of a double, so that the result does not depend on where a frame is split.
struct WideSum {
  double high;
  double low;

  static WideSum Add(WideSum a, WideSum b) {
    const double sum = a.high + b.high;
    const double part = sum - a.high;
    return {sum, a.low + b.low + ((a.high - (sum - part)) + (b.high - part))};
  }
  double value() const { return std::isfinite(high) ? high + low : high; }
};

// Frames with fewer than `least` rows get null.
template <typename T>
ArrayPtr WithNulls(std::vector<T> results, const Frames& frames, uint32_t least) {
  const ArrayPtr values = ArrayOf(std::move(results));
  const std::shared_ptr<arrow::Buffer> validity = Unwrap(arrow::AllocateBitmap(values->length()));
  std::memset(validity->mutable_data(), 0xFF, validity->size());
  int64_t nulls = 0;
  for (int64_t i = 0; i < values->length(); ++i) {
    if (frames.ends[i] - frames.begins[i] >= least) continue;
    arrow::bit_util::ClearBit(validity->mutable_data(), i);
    ++nulls;
  }
  return nulls == 0 ? values
                    : arrow::MakeArray(
                          arrow::ArrayData::Make(values->type(), values->length(),
                                                 {validity, values->data()->buffers[1]}, nulls));
}

ArrayPtr FloatSums(std::span<const double> values, const Frames& frames, bool is_mean) {
  std::vector<double> results(frames.ends.size());
  Slide<WideSum>(
      frames, [&](uint32_t row) { return WideSum{values[row], 0}; },
      [](WideSum a, WideSum b) { return WideSum::Add(a, b); },
      [&](size_t i, WideSum sum) {
        results[i] = is_mean ? sum.value() / (frames.ends[i] - frames.begins[i]) : sum.value();
      });
  return WithNulls(std::move(results), frames, 1);
}

ArrayPtr ExactSums(const Term& term, const arrow::Array& values, const Frames& frames) {
  const auto refusal = [&] {
    return ValueFailure{Cat("a sum is too large for the type ", ToString(term.type))};
  };
  const auto add = [&](Int128 a, Int128 b) {
    if (__builtin_add_overflow(a, b, &a)) throw refusal();
    return a;
  };
  const size_t count = frames.ends.size();
  if (term.type.id == TypeId::kDecimal) {
    Values sums(count);
    Slide<Int128>(
        frames, [&](uint32_t row) { return std::get<Int128>(ValueAt(values, row)); }, add,
        [&](size_t i, Int128 sum) {
          if (!FitsDecimal(sum)) throw refusal();
          sums[i] = sum;
        });
    return ArrayFromValues(sums, term.type);
  }
  const auto of_row = [numbers = ValuesOf<int64_t>(values)](uint32_t row) {
    return Int128{numbers[row]};
  };
  if (term.window.function == Window::Function::kMean) {
    std::vector<double> means(count);
    Slide<Int128>(frames, of_row, add, [&](size_t i, Int128 sum) {
      means[i] = static_cast<double>(sum) / (frames.ends[i] - frames.begins[i]);
    });
    return WithNulls(std::move(means), frames, 1);
  }
  std::vector<int64_t> sums(count);
  Slide<Int128>(frames, of_row, add, [&](size_t i, Int128 sum) {
    if (sum != (sums[i] = Saturate(sum))) throw refusal();
  });
  return WithNulls(std::move(sums), frames, 1);
}

ArrayPtr Deviations(std::span<const double> values, const Frames& frames) {
  std::vector<double> results(frames.ends.size());
  Slide<Spread>(
      frames, [&](uint32_t row) { return Spread{1, values[row]}; },
      [](Spread earlier, const Spread& later) {
        earlier.Append(later);
        return earlier;
      },
      [&](size_t i, const Spread& spread) {
        if (spread.count < 2) return;
        // Whether an infinity gives an infinity or a NaN depends on where the frame is split.
        results[i] = std::isfinite(spread.squares)
                         ? std::sqrt(spread.squares / static_cast<double>(spread.count - 1))
                         : std::nan("");
      });
  return WithNulls(std::move(results), frames, 2);
}

RowIndices Extremes(const Term& term, const ArrayPtr& values, const Frames& frames) {
  RowIndices picks(frames.ends.size(), kNoRow);
  const bool wants_max = term.window.function == Window::Function::kMax;
  VisitOrdered(values, term.type, [&](const auto& value_at) {
    Slide<uint32_t>(
        frames, std::identity(),
        [&](uint32_t earlier, uint32_t later) {
          const bool is_beaten = wants_max ? IsAbove(value_at(later), value_at(earlier))
                                           : IsAbove(value_at(earlier), value_at(later));
          return is_beaten ? later : earlier;
        },
        [&](size_t i, uint32_t row) { picks[i] = row; });
  });
  return picks;
}

ArrayPtr WithoutNulls(const ArrayPtr& values, Frames& frames) {
  const auto valid = RowsWithoutNulls({values}, 1);
  if (!valid) return values;
  for (RowIndices* edges : {&frames.begins, &frames.ends}) {
    for (uint32_t before = 0; uint32_t& edge : *edges) {
      while (before < valid->size() && (*valid)[before] < edge) ++before;
      edge = before;
    }
  }
  return TakeRows(values, *valid);
}

}  // namespace

ArrayPtr OverFrames(const Term& window, const ArrayPtr& values, Frames frames) {
  using enum Window::Function;
  const Window::Function function = window.window.function;
  const ArrayPtr present = function == kLag ? values : WithoutNulls(values, frames);
  const size_t count = frames.ends.size();
  if (function == kCount) {
    std::vector<int64_t> counts(count);
    std::ranges::transform(frames.ends, frames.begins, counts.begin(), std::minus());
    return ArrayOf(std::move(counts));
  }
  if (function == kLag || function == kFillForward) {
    RowIndices lasts(count);
    std::ranges::transform(
        frames.begins, frames.ends, lasts.begin(),
        [](uint32_t begin, uint32_t end) { return begin == end ? kNoRow : end - 1; });
    return TakeOrNull(present, lasts);
  }
  if (function == kMin || function == kMax)
    return TakeOrNull(present, Extremes(window, present, frames));
  if (function == kStd) return Deviations(ValuesOf<double>(*present), frames);
  return present->type_id() == arrow::Type::DOUBLE
             ? FloatSums(ValuesOf<double>(*present), frames, function == kMean)
             : ExactSums(window, *present, frames);
}

}  // namespace intarsia
