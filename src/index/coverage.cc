#include "index/coverage.h"

#include <algorithm>
#include <ranges>
#include "iceberg/arrow_types.h"
#include "index/entity_filter.h"
#include "index/survey.h"

namespace intarsia {
namespace {

Int128 LengthOf(BucketRun run) { return Int128{run.last} - run.first + 1; }

int64_t Counted(Int128 count) {
  if (count <= INT64_MAX) return static_cast<int64_t>(count);
  throw InputError(
      "The range is too long: a count or a length in it would pass 2^63. Give a start and an end "
      "that are closer together.");
}

// Rows of an entity and some values.
class ResultBuilder {
 public:
  ResultBuilder(const TimeSeriesKey& key, const Fields& values)
      : fields_(Concatenated(key.entities(), values)), columns_(fields_.size()) {
    MakeNamesDistinct(fields_);
  }

  void Add(Values row, const Values& values) {
    row.insert(row.end(), values.begin(), values.end());
    for (size_t i = 0; i < row.size(); ++i) columns_[i].push_back(std::move(row[i]));
  }

  // `last_type` is for a last column of longs that stand for something else.
  std::shared_ptr<arrow::Table> Finish(const ArrowType& last_type = nullptr) const {
    arrow::FieldVector fields;
    Arrays arrays;
    for (size_t i = 0; i < fields_.size(); ++i) {
      const Field& field = fields_[i];
      arrays.push_back(
          Reshape(ArrayFromValues(columns_[i], field.type), UserType(field.type), field.name));
      if (last_type && i + 1 == fields_.size()) arrays.back() = CastArray(arrays.back(), last_type);
      fields.push_back(arrow::field(field.name, arrays.back()->type()));
    }
    return arrow::Table::Make(arrow::schema(fields), arrays);
  }

 private:
  Fields fields_;
  std::vector<Values> columns_;
};

// Also of a table that awaits its schema, whose one stored column is the index.
Type IndexType(const TableState& state) {
  return state.awaits_schema() ? state.metadata().schema->fields().back().type
                               : state.RequireKey().index().type;
}

Fields SpanFields(const TableState& state) {
  Type type = IndexType(state);
  if (type.id == TypeId::kInt) type.id = TypeId::kLong;  // An end can lie just beyond an int.
  return {{0, "start", false, type}, {0, "end", false, type}};
}

Values SpanOf(const Buckets& buckets, BucketRun run) {
  return {buckets.StartOf(run.first), buckets.StartOf(Int128{run.last} + 1)};
}

BucketRuns GapsOf(const Survey& survey, const BucketRuns& filled) {
  BucketRuns gaps;
  if (!survey.range) return gaps;
  Int128 next = survey.range->first;
  for (const auto [first, last] : filled) {
    if (first > next) gaps.push_back({static_cast<int64_t>(next), first - 1});
    next = Int128{last} + 1;
  }
  if (next <= survey.range->last) gaps.push_back({static_cast<int64_t>(next), survey.range->last});
  return gaps;
}

std::optional<Survey> SurveyOf(const TableStatePtr& state, const CoverageOptions& options) {
  state->RequireKey();
  return state->awaits_schema() ? std::nullopt : std::optional(TakeSurvey(state, options));
}

}  // namespace

std::shared_ptr<arrow::Table> Coverage(const TableStatePtr& state, const CoverageOptions& options) {
  const auto survey = SurveyOf(state, options);
  const Type count{TypeId::kLong};
  ResultBuilder result(*state->key(), {{0, "filled", false, count},
                                       {0, "expected", false, count},
                                       {0, "ratio", false, {TypeId::kDouble}},
                                       {0, "longest_gap", false, count}});
  const Type index = IndexType(*state);
  const bool is_date = index.id == TypeId::kDate;
  for (size_t i = 0; survey && i < survey->entities.size(); ++i) {
    const auto& [entity, runs] = survey->entities[i];
    Int128 filled = 0;
    for (const BucketRun run : runs) filled += LengthOf(run);
    Int128 longest = 0;
    for (const BucketRun gap : GapsOf(*survey, runs)) {
      longest = std::max(longest, Int128{survey->buckets.StartOf(Int128{gap.last} + 1)} -
                                      survey->buckets.StartOf(gap.first));
    }
    const Int128 expected = survey->range ? LengthOf(*survey->range) : 0;
    const Value ratio =
        expected > 0 ? Value(static_cast<double>(filled) / static_cast<double>(expected)) : Value();
    result.Add(entity, {Counted(filled), Counted(expected), ratio,
                        Counted(longest * (is_date ? kSecondsPerDay : 1))});
  }
  if (!is_date && !index.is_timestamp()) return result.Finish();
  using arrow::TimeUnit;
  return result.Finish(arrow::duration(is_date                   ? TimeUnit::SECOND
                                       : index.unit_nanos() == 1 ? TimeUnit::NANO
                                                                 : TimeUnit::MICRO));
}

std::shared_ptr<arrow::Table> CoverageSpan(const TableStatePtr& state,
                                           const CoverageOptions& options) {
  const auto survey = SurveyOf(state, options);
  ResultBuilder result({}, SpanFields(*state));
  if (survey && survey->range) result.Add({}, SpanOf(survey->buckets, *survey->range));
  return result.Finish();
}

std::shared_ptr<arrow::Table> Gaps(const TableStatePtr& state, const CoverageOptions& options) {
  const auto survey = SurveyOf(state, options);
  ResultBuilder result(*state->key(),
                       Concatenated(SpanFields(*state), {{0, "buckets", false, {TypeId::kLong}}}));
  for (size_t i = 0; survey && i < survey->entities.size(); ++i) {
    for (const BucketRun gap : GapsOf(*survey, survey->entities[i].second)) {
      Values values = SpanOf(survey->buckets, gap);
      values.emplace_back(Counted(LengthOf(gap)));
      result.Add(survey->entities[i].first, values);
    }
  }
  return result.Finish();
}

std::shared_ptr<arrow::Table> LastFullWindow(const TableStatePtr& state, const std::string& length,
                                             const CoverageOptions& options) {
  const auto survey = SurveyOf(state, options);
  ResultBuilder result(*state->key(), SpanFields(*state));
  if (!survey) return result.Finish();
  const Buckets& buckets = survey->buckets;
  const int64_t count = buckets.CountIn(length);
  // A bucket that `end` cuts through reaches beyond it.
  Int128 last_allowed = INT64_MAX;
  if (options.end)
    last_allowed = Int128{buckets.NumberOf(IndexValueOf(options.end, *state->key()))} - 1;
  for (const auto& [entity, runs] : survey->entities) {
    for (const BucketRun run : std::views::reverse(runs)) {
      const Int128 last = std::min<Int128>(run.last, last_allowed);
      if (last - run.first + 1 < count) continue;
      if (buckets.NumberOf(INT64_MAX) == last) {
        throw InputError(
            "The last full window reaches the largest index value, so its end cannot be stated. "
            "Give an end.");
      }
      result.Add(entity, SpanOf(buckets, {static_cast<int64_t>(last - count + 1),
                                          static_cast<int64_t>(last)}));
      break;
    }
  }
  return result.Finish();
}

}  // namespace intarsia
