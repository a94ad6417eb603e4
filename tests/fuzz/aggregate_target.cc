// The text of aggregates. Whatever is accepted can be computed, and has the type that it declares.
#include "iceberg/arrow_types.h"
#include "samples.h"
#include "series/summaries.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

Seeds AggregateSeeds() {
  return {"count()",
          " COUNT( * ) ",
          "sum(n)",
          "mean(i)",
          "min(\"s\")",
          "max(`f`)",
          "std(d)",
          "first(r)",
          "last(u)",
          "sum(b)",
          "time_weighted_mean(l)",
          "increase(i)"};
}

void RunAggregate(std::string_view input) {
  const Aggregate aggregate = ParseAggregate("x", input, *SampleMetadata().schema);
  const ArrayPtr times = ArrayOf(std::vector<int64_t>{INT64_MIN, -1, 0, 0, 7, INT64_MAX});
  const ArrayPtr halves =
      Summarize(aggregate, aggregate.input ? SampleColumn(*aggregate.input) : times, times,
                {3, 4, kSampleRows});
  const CellBucket all{0, INT64_MIN, INT64_MIN, INT64_MAX, 1};
  const CellResults results =
      ResultsOf(aggregate, MergeSummaries(aggregate, halves, {3}), {&all, 1}, {1});
  Require(results.values->length() == 1 &&
          results.values->type()->Equals(StoredType(aggregate.result.type)));
}

}  // namespace

Target AggregateTarget() { return {AggregateSeeds, RunAggregate}; }

}  // namespace intarsia::fuzz
