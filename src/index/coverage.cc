#include "index/coverage.h"

#include <algorithm>
#include <bit>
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
  ResultBuilder(const Fields& entities, const Fields& values)
      : fields_(Concatenated(entities, values)), columns_(values.size()) {
    MakeNamesDistinct(fields_);
  }

  void Reserve(size_t rows) {
    entities_.reserve(rows);
    for (auto& column : columns_) column.reserve(rows);
  }

  // A ratio is given by its bits. With no range it becomes null.
  void Add(size_t entity, std::initializer_list<int64_t> values) {
    entities_.push_back(static_cast<uint32_t>(entity));
    for (auto column = columns_.begin(); const int64_t value : values) (column++)->push_back(value);
  }

  // `last_type` is for a last column of longs that stand for something else.
  std::shared_ptr<arrow::Table> Finish(const std::optional<Survey>& survey,
                                       const ArrowType& last_type = nullptr) && {
    const size_t entity_count = fields_.size() - columns_.size();
    arrow::FieldVector fields;
    Arrays arrays;
    for (size_t i = 0; i < fields_.size(); ++i) {
      const Field& field = fields_[i];
      const ArrowType type = StoredType(field.type);
      ArrayPtr values = i >= entity_count ? IntegersAs(std::move(columns_[i - entity_count]), type)
                        : survey          ? TakeRows(survey->filled.entities.columns[i], entities_)
                                          : NullArray(type, 0);
      if (i >= entity_count && field.type.is_floating() && survey && !survey->range)
        values = NullArray(type, values->length());
      arrays.push_back(Reshape(values, UserType(field.type), field.name));
      if (last_type && i + 1 == fields_.size()) arrays.back() = CastArray(arrays.back(), last_type);
      fields.push_back(arrow::field(field.name, arrays.back()->type()));
    }
    return arrow::Table::Make(arrow::schema(fields), arrays);
  }

 private:
  Fields fields_;
  RowIndices entities_;  // Their places in the survey.
  std::vector<std::vector<int64_t>> columns_;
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

int64_t EndOf(const Buckets& buckets, BucketRun run) {
  return buckets.StartOf(Int128{run.last} + 1);
}

void ForEachGap(const Survey& survey, size_t entity, const auto& visit) {
  if (!survey.range) return;
  Int128 next = survey.range->first;
  for (const auto [first, last] : survey.filled.RunsOf(entity)) {
    if (first > next) visit(BucketRun{static_cast<int64_t>(next), first - 1});
    next = Int128{last} + 1;
  }
  if (next <= survey.range->last) visit(BucketRun{static_cast<int64_t>(next), survey.range->last});
}

std::optional<Survey> SurveyOf(const TableStatePtr& state, const CoverageOptions& options) {
  state->RequireKey();
  return state->awaits_schema() ? std::nullopt : std::optional(TakeSurvey(state, options));
}

}  // namespace

std::shared_ptr<arrow::Table> Coverage(const TableStatePtr& state, const CoverageOptions& options) {
  const auto survey = SurveyOf(state, options);
  const Type count{TypeId::kLong};
  ResultBuilder result(state->key()->entities(), {{0, "filled", false, count},
                                                  {0, "expected", false, count},
                                                  {0, "ratio", false, {TypeId::kDouble}},
                                                  {0, "longest_gap", false, count}});
  const Type index = IndexType(*state);
  const bool is_date = index.id == TypeId::kDate;
  if (survey) result.Reserve(survey->filled.size());
  for (size_t entity = 0; survey && entity < survey->filled.size(); ++entity) {
    Int128 filled = 0;
    for (const BucketRun run : survey->filled.RunsOf(entity)) filled += LengthOf(run);
    Int128 longest = 0;
    ForEachGap(*survey, entity, [&](BucketRun gap) {
      longest = std::max(longest,
                         Int128{EndOf(survey->buckets, gap)} - survey->buckets.StartOf(gap.first));
    });
    const int64_t expected = Counted(survey->range ? LengthOf(*survey->range) : 0);
    const double ratio =
        static_cast<double>(Counted(filled)) / static_cast<double>(std::max<int64_t>(1, expected));
    result.Add(entity, {Counted(filled), expected, std::bit_cast<int64_t>(ratio),
                        Counted(longest * (is_date ? kSecondsPerDay : 1))});
  }
  if (!is_date && !index.is_timestamp()) return std::move(result).Finish(survey);
  using arrow::TimeUnit;
  return std::move(result).Finish(survey,
                                  arrow::duration(is_date                   ? TimeUnit::SECOND
                                                  : index.unit_nanos() == 1 ? TimeUnit::NANO
                                                                            : TimeUnit::MICRO));
}

std::shared_ptr<arrow::Table> CoverageSpan(const TableStatePtr& state,
                                           const CoverageOptions& options) {
  const auto survey = SurveyOf(state, options);
  ResultBuilder result({}, SpanFields(*state));
  if (survey && survey->range)
    result.Add(
        0, {survey->buckets.StartOf(survey->range->first), EndOf(survey->buckets, *survey->range)});
  return std::move(result).Finish(survey);
}

std::shared_ptr<arrow::Table> Gaps(const TableStatePtr& state, const CoverageOptions& options) {
  const auto survey = SurveyOf(state, options);
  ResultBuilder result(state->key()->entities(),
                       Concatenated(SpanFields(*state), {{0, "buckets", false, {TypeId::kLong}}}));
  size_t count = 0;
  for (size_t entity = 0; survey && entity < survey->filled.size(); ++entity)
    ForEachGap(*survey, entity, [&](BucketRun) { ++count; });
  result.Reserve(count);
  for (size_t entity = 0; survey && entity < survey->filled.size(); ++entity) {
    ForEachGap(*survey, entity, [&](BucketRun gap) {
      result.Add(entity, {survey->buckets.StartOf(gap.first), EndOf(survey->buckets, gap),
                          Counted(LengthOf(gap))});
    });
  }
  return std::move(result).Finish(survey);
}

std::shared_ptr<arrow::Table> LastFullWindow(const TableStatePtr& state, const std::string& length,
                                             const CoverageOptions& options) {
  const auto survey = SurveyOf(state, options);
  ResultBuilder result(state->key()->entities(), SpanFields(*state));
  if (!survey) return std::move(result).Finish(survey);
  const Buckets& buckets = survey->buckets;
  const int64_t count = buckets.CountIn(length);
  // A bucket that `end` cuts through reaches beyond it.
  Int128 last_allowed = INT64_MAX;
  if (options.end)
    last_allowed = Int128{buckets.NumberOf(IndexValueOf(options.end, *state->key()))} - 1;
  for (size_t entity = 0; entity < survey->filled.size(); ++entity) {
    for (const BucketRun run : std::views::reverse(survey->filled.RunsOf(entity))) {
      const Int128 last = std::min<Int128>(run.last, last_allowed);
      if (last - run.first + 1 < count) continue;
      if (buckets.NumberOf(INT64_MAX) == last) {
        throw InputError(
            "The last full window reaches the largest index value, so its end cannot be stated. "
            "Give an end.");
      }
      result.Add(entity, {buckets.StartOf(last - count + 1), buckets.StartOf(last + 1)});
      break;
    }
  }
  return std::move(result).Finish(survey);
}

}  // namespace intarsia
