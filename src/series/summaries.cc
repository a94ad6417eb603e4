#include "series/summaries.h"

#include <arrow/builder.h>
#include <arrow/compute/api.h>

#include <cmath>
#include <numeric>

#include "base/status.h"
#include "iceberg/value.h"
#include "series/accumulators.h"

namespace intarsia {
namespace {

// Their summary is one of the values.
bool PicksValue(Reduction function) {
  return function == Reduction::kMin || function == Reduction::kMax ||
         function == Reduction::kFirst || function == Reduction::kLast;
}

// Calls visit(Accumulator()).
template <typename Visit>
auto VisitAccumulator(const Aggregate& aggregate, Visit&& visit) {
  const TypeId type = aggregate.input.value().type.id;
  const bool is_whole = type == TypeId::kInt || type == TypeId::kLong || type == TypeId::kBoolean;
  try {
    if (aggregate.function == Reduction::kStd) return visit(Spread());
    if (aggregate.function == Reduction::kTimeWeightedMean) return visit(Area());
    if (aggregate.function == Reduction::kIncrease)
      return is_whole ? visit(Rise<int64_t>()) : visit(Rise<double>());
    if (aggregate.function == Reduction::kSum && type == TypeId::kDecimal)
      return visit(Total<Int128>());
    return is_whole ? visit(Total<int64_t>()) : visit(Total<double>());
  } catch (const SumOverflow&) {
    throw QueryError(
        Cat("The aggregate '", aggregate.result.name, "' is too large for the type ",
            ToString(aggregate.result.type),
            " in one of the buckets. Use smaller buckets, or the mean and the count."));
  }
}

// The valid rows, and where each cell's end among them. Nothing if that is all rows.
std::optional<RowIndices> DropNulls(const ArrayPtr& values, RowIndices& ends) {
  auto valid = RowsWithoutNulls({values}, 1);
  for (size_t cell = 0, kept = 0; valid && cell < ends.size(); ++cell) {
    while (kept < valid->size() && (*valid)[kept] < ends[cell]) ++kept;
    ends[cell] = static_cast<uint32_t>(kept);
  }
  return valid;
}

// Of each cell, the row that `choose` takes from [begin, end).
RowIndices PickEach(const RowIndices& ends, const auto& choose) {
  RowIndices picks(ends.size());
  for (uint32_t cell = 0, begin = 0; cell < ends.size(); begin = ends[cell++])
    picks[cell] = begin == ends[cell] ? kNoRow : choose(begin, ends[cell]);
  return picks;
}

RowIndices PickExtremes(bool wants_max, const RowIndices& ends, const auto& value_at) {
  const auto pick = [&](const auto& beats) {
    return PickEach(ends, [&](uint32_t begin, uint32_t end) {
      uint32_t best = begin;
      auto extreme = value_at(begin);
      for (uint32_t row = begin + 1; row < end; ++row) {
        if (!beats(value_at(row), extreme)) continue;
        extreme = value_at(row);
        best = row;
      }
      return best;
    });
  };
  return wants_max ? pick([](const auto& a, const auto& b) { return IsAbove(a, b); })
                   : pick([](const auto& a, const auto& b) { return IsAbove(b, a); });
}

RowIndices PickRows(const Aggregate& aggregate, const ArrayPtr& values, const RowIndices& ends) {
  if (aggregate.function == Reduction::kFirst)
    return PickEach(ends, [](uint32_t begin, uint32_t) { return begin; });
  if (aggregate.function == Reduction::kLast)
    return PickEach(ends, [](uint32_t, uint32_t end) { return end - 1; });
  RowIndices picks;
  VisitOrdered(values, aggregate.input.value().type, [&](const auto& value_at) {
    picks = PickExtremes(aggregate.function == Reduction::kMax, ends, value_at);
  });
  return picks;
}

// Arrow does not promise to align decimals as the compiler does.
ArrayPtr ArrayOfUnscaled(const arrow::Array& decimals) {
  std::vector<Int128> unscaled(decimals.length());
  for (int64_t row = 0; row < decimals.length(); ++row)
    unscaled[row] = std::get<Int128>(ValueAt(decimals, row));
  return Packed(std::move(unscaled));
}

ArrayPtr ArrayOfSums(const Type& /*type*/, const std::vector<std::optional<double>>& sums) {
  return DoublesOf(sums);
}

ArrayPtr ArrayOfSums(const Type& type, const std::vector<std::optional<Int128>>& sums) {
  const bool is_decimal = type.id == TypeId::kDecimal;
  Values values(sums.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    if (!sums[i]) continue;
    const Int128 sum = *sums[i];
    if (is_decimal ? !FitsDecimal(sum) : sum != Saturate(sum)) throw SumOverflow();
    values[i] = is_decimal ? Value(sum) : Value(static_cast<int64_t>(sum));
  }
  return ArrayFromValues(values, type);
}

// What the results of a stretch of cells are made from.
struct CellContext {
  const Aggregate& aggregate;
  std::span<const CellBucket> buckets;
  const RowIndices& entity_ends;
};

template <typename T>
CellResults Conclude(std::span<const Total<T>> totals, const CellContext& context) {
  std::vector<std::optional<SumOf<T>>> sums(totals.size());
  std::vector<std::optional<double>> means(totals.size());
  for (size_t i = 0; i < totals.size(); ++i) {
    if (totals[i].count == 0) continue;
    sums[i] = totals[i].sum;
    means[i] = static_cast<double>(totals[i].sum) / static_cast<double>(totals[i].count);
  }
  return {context.aggregate.function == Reduction::kMean
              ? DoublesOf(means)
              : ArrayOfSums(context.aggregate.result.type, sums)};
}

CellResults Conclude(std::span<const Spread> spreads, const CellContext& /*context*/) {
  std::vector<std::optional<double>> deviations(spreads.size());
  for (size_t i = 0; i < spreads.size(); ++i) {
    if (spreads[i].count > 1)
      deviations[i] = std::sqrt(spreads[i].squares / static_cast<double>(spreads[i].count - 1));
  }
  return {DoublesOf(deviations)};
}

template <typename T>
CellResults Conclude(std::span<const Rise<T>> rises, const CellContext& context) {
  std::vector<std::optional<SumOf<T>>> sums(rises.size());
  std::vector<bool> is_anchor(rises.size());
  for (uint32_t i = 0; const uint32_t end : context.entity_ends) {
    for (const Rise<T>* before = nullptr; i < end; ++i) {
      if (rises[i].count == 0) continue;
      if (context.buckets[i].is_in_range)
        sums[i] =
            rises[i].sum + (before != nullptr ? Rise<T>::Step(before->last, rises[i].first) : 0);
      is_anchor[i] = true;
      before = &rises[i];
    }
  }
  return {ArrayOfSums(context.aggregate.result.type, sums), nullptr, std::move(is_anchor)};
}

double MeanOver(const Area& own, const Area* before, const CellBucket& bucket) {
  const int64_t first = before != nullptr ? bucket.first : own.first_time;
  const double earlier = before != nullptr ? Area::Under(before->last, first, own.first_time) : 0;
  const double area =
      earlier + own.area + Area::Under(own.last, own.last_time, bucket.last) + own.last;
  return area / (Area::Under(1, first, bucket.last) + 1);
}

CellResults Conclude(std::span<const Area> areas, const CellContext& context) {
  std::vector<std::optional<double>> means(areas.size());
  std::vector<std::optional<double>> held(areas.size());
  std::vector<bool> is_anchor(areas.size());
  RowIndices hold_briefly;
  for (uint32_t i = 0; const uint32_t end : context.entity_ends) {
    std::optional<uint32_t> before;
    for (; i < end; ++i) {
      if (areas[i].count == 0) continue;
      means[i] = MeanOver(areas[i], before ? &areas[*before] : nullptr, context.buckets[i]);
      for (uint32_t between = before.value_or(i); between < i; ++between) {
        held[between] = areas[*before].last;
        if (between > *before) means[between] = held[between];
      }
      is_anchor[i] = true;
      before = i;
    }
    // The entity's last value may lie in the part of the first bucket that the range cuts off.
    const CellBucket* last = before ? &context.buckets[*before] : nullptr;
    if (last == nullptr || last->is_in_range != 0 || last->last == INT64_MAX ||
        areas[*before].last_time < last->start)
      continue;
    hold_briefly.push_back(*before);
    means[*before] = held[*before] = areas[*before].last;
    if (*before + 1 < end && last[1].is_in_range != 0 && last[1].start == last->start)
      means[*before + 1] = held[*before];
  }
  return {DoublesOf(means), DoublesOf(held), std::move(is_anchor), std::move(hold_briefly)};
}

}  // namespace

ArrayPtr AsDoubles(const ArrayPtr& numbers) {
  if (numbers->type_id() == arrow::Type::DOUBLE) return numbers;
  return Unwrap(
      arrow::compute::Cast(*numbers, arrow::float64(), arrow::compute::CastOptions::Unsafe()));
}

ArrayPtr DoublesOf(const std::vector<std::optional<double>>& values) {
  arrow::DoubleBuilder builder;
  Check(builder.Reserve(std::ssize(values)));
  for (const auto& value : values)
    value ? builder.UnsafeAppend(*value) : builder.UnsafeAppendNull();
  return Unwrap(builder.Finish());
}

ArrayPtr Summarize(const Aggregate& aggregate, const ArrayPtr& values, const ArrayPtr& times,
                   const RowIndices& all_ends) {
  RowIndices ends = all_ends;
  const auto valid = DropNulls(values, ends);
  if (aggregate.function == Reduction::kCount) {
    std::vector<int64_t> counts(ends.size());
    std::adjacent_difference(ends.begin(), ends.end(), counts.begin());
    return ArrayOf(std::move(counts));
  }
  const ArrayPtr present = valid ? TakeRows(values, *valid) : values;
  if (PicksValue(aggregate.function))
    return TakeOrNull(present, PickRows(aggregate, present, ends));

  const auto at = AsInt64(*(valid ? TakeRows(times, *valid) : times));
  return VisitAccumulator(aggregate, [&]<typename Accumulator>(Accumulator) {
    using Input = typename Accumulator::Input;
    const ArrayPtr input = std::is_same_v<Input, double>    ? AsDoubles(present)
                           : std::is_same_v<Input, int64_t> ? CastArray(present, arrow::int64())
                                                            : ArrayOfUnscaled(*present);
    std::vector<Accumulator> summaries(ends.size());
    for (uint32_t cell = 0, begin = 0; cell < ends.size(); begin = ends[cell++]) {
      if (begin == ends[cell]) continue;
      summaries[cell] = Accumulator::Of(ValuesOf<Input>(*input).subspan(begin, ends[cell] - begin),
                                        at->raw_values() + begin);
    }
    return Packed(std::move(summaries));
  });
}

ArrayPtr MergeSummaries(const Aggregate& aggregate, const ArrayPtr& summaries,
                        const RowIndices& ends) {
  if (PicksValue(aggregate.function)) return Summarize(aggregate, summaries, nullptr, ends);
  if (aggregate.function == Reduction::kCount) {
    std::vector<int64_t> counts(ends.size());
    for (uint32_t i = 0, run = 0; run < ends.size(); ++run) {
      while (i < ends[run]) counts[run] += ValuesOf<int64_t>(*summaries)[i++];
    }
    return ArrayOf(std::move(counts));
  }
  return VisitAccumulator(aggregate, [&]<typename Accumulator>(Accumulator) {
    const auto parts = ValuesOf<Accumulator>(*summaries);
    std::vector<Accumulator> merged(ends.size());
    for (uint32_t i = 0, run = 0; run < ends.size(); ++run) {
      for (; i < ends[run]; ++i) {
        if (merged[run].count == 0) {
          merged[run] = parts[i];
        } else if (parts[i].count > 0) {
          merged[run].Append(parts[i]);
        }
      }
    }
    return Packed(std::move(merged));
  });
}

CellResults ResultsOf(const Aggregate& aggregate, const ArrayPtr& summaries,
                      std::span<const CellBucket> buckets, const RowIndices& entity_ends) {
  CellResults results{summaries};
  if (aggregate.function != Reduction::kCount && !PicksValue(aggregate.function)) {
    results = VisitAccumulator(aggregate, [&]<typename Accumulator>(Accumulator) {
      return Conclude(ValuesOf<Accumulator>(*summaries), {aggregate, buckets, entity_ends});
    });
  }
  if (aggregate.looks_back()) return results;
  results.is_anchor.assign(buckets.size(), true);
  for (const uint32_t cell : NullRows(*results.values)) results.is_anchor[cell] = false;
  return results;
}

}  // namespace intarsia
