#include "index/survey.h"

#include <algorithm>
#include <mutex>
#include "base/parallel.h"
#include "base/progress.h"
#include "catalog/activity.h"
#include "index/entity_filter.h"
#include "keys/key_summary.h"
#include "patch/patch_set.h"
#include "scan/file_reader.h"

namespace intarsia {
namespace {

Buckets ChooseBuckets(const TimeSeriesKey& key, const std::optional<std::string>& every) {
  IndexSpec spec = key.spec;
  if (every) spec.index_granularity = every;
  const Type& type = key.index().type;
  if (!spec.index_granularity && type.is_timestamp()) {
    throw InputError(Cat("The table has no granularity, so say how long a bucket is, as in ",
                         Choice("every", "1h"), "."));
  }
  return spec.index_granularity == key.spec.index_granularity ? Buckets(key) : Buckets(spec, type);
}

class Surveyor {
 public:
  Surveyor(const TableStatePtr& state, const Buckets& buckets, const Field* column)
      : key_(*state->key()),
        codec_(key_.entities_and_index()),
        buckets_(buckets),
        stored_buckets_(key_),
        column_(column),
        deletes_(state) {
    if (stored_buckets_.NestsIn(buckets)) summaries_ = KeySummaries::For(key_);
  }

  void Add(const FileVersion& version) {
    const FileReader reader(version, deletes_);
    const bool has_nulls =
        column_ != nullptr &&
        RangesOf(deletes_.state(), version)(column_->id, column_->type).may_be_null;
    if (const auto summary = summaries_ && version.deletes.empty() && !has_nulls
                                 ? summaries_->Read(*reader.file())
                                 : std::nullopt) {
      const FilledBuckets coarse = Coarsened(*summary);
      return Merge(coarse, coarse);
    }
    ParallelFor(reader.group_count(), [&](size_t group) {
      Arrays keys = reader.Columns(group, codec_.fields());
      if (has_nulls) keys.push_back(reader.Column(group, *column_));
      if (const auto live = reader.LiveRows(group)) keys = TakeRows(keys, *live);
      const auto valid = has_nulls ? RowsWithoutNulls({keys.back()}, 1) : std::nullopt;
      keys.resize(codec_.fields().size());
      const FilledBuckets rows = FilledBuckets::Of(codec_, buckets_, keys);
      Merge(rows, valid ? FilledBuckets::Of(codec_, buckets_, TakeRows(keys, *valid)) : rows);
    });
  }

  FilledBuckets present;  // By any row; only if a column was named.
  FilledBuckets filled;

 private:
  FilledBuckets Coarsened(const FilledBuckets& fine) const {
    if (buckets_.NestsIn(stored_buckets_)) return fine;
    FilledBuckets coarse;
    for (auto& [entity, runs] : fine.Sorted()) {
      for (BucketRun& run : runs) {
        run = {buckets_.NumberOf(stored_buckets_.StartOf(run.first)),
               buckets_.NumberOf(stored_buckets_.StartOf(run.last))};
      }
      coarse.Add(entity, runs);
    }
    return coarse;
  }

  void Merge(const FilledBuckets& rows, const FilledBuckets& with_values) {
    const std::scoped_lock lock(mutex_);
    if (column_ != nullptr) present.Add(rows);
    filled.Add(with_values);
  }

  const TimeSeriesKey& key_;
  KeyCodec codec_;
  const Buckets& buckets_;
  Buckets stored_buckets_;
  const Field* column_;
  std::optional<KeySummaries> summaries_;
  DeleteLoader deletes_;
  std::mutex mutex_;
};

BucketRuns Clipped(const BucketRuns& runs, BucketRun range) {
  BucketRuns inside;
  for (const auto [first, last] : runs) {
    if (last >= range.first && first <= range.last)
      inside.push_back({std::max(first, range.first), std::min(last, range.last)});
  }
  return inside;
}

}  // namespace

Survey TakeSurvey(const TableStatePtr& state, const CoverageOptions& options) {
  const Busy busy(*state, Busy::As::kReader);
  const TimeSeriesKey& key = *state->key();
  const Field& index = key.index();
  const auto bound = [&](const auto& constant) {
    return constant ? std::optional(IndexValueOf(constant, key)) : std::nullopt;
  };
  const std::optional<int64_t> start = bound(options.start);
  const std::optional<int64_t> end = bound(options.end);
  if (start && end && *start > *end) throw InputError("start lies after end.");
  const EntityFilter filter(key, options.entities);
  Survey survey{ChooseBuckets(key, options.every)};
  const Buckets& buckets = survey.buckets;

  // A default end of the range is the whole table's, and an entity is listed wherever its rows lie.
  const auto named = filter.Named();
  Predicate wanted = start && end ? filter.predicate() : Predicate();
  if (start && end && named && *start < *end) {
    using Op = Predicate::Op;
    wanted = {Op::kAnd,
              {wanted, Predicate::On(index, Op::kGreaterEqual, {buckets.Around(*start).first}),
               Predicate::On(index, Op::kLessEqual, {buckets.Around(*end - 1).second})}};
  }
  const FileVersions versions = PlanFiles(*state, state->current_snapshot(), wanted);
  Surveyor surveyor(state, buckets,
                    options.column ? &state->schema().Column(*options.column) : nullptr);
  Progress progress("Reading keys", "files", std::ssize(versions));
  ParallelFor(versions.size(), [&](size_t i) {
    surveyor.Add(versions[i]);
    progress.Advance(1);
  });

  BucketRun range{INT64_MAX, INT64_MIN};
  for (const auto& [entity, runs] :
       (options.column ? surveyor.present : surveyor.filled).Sorted()) {
    range = {std::min(range.first, runs.front().first), std::max(range.last, runs.back().last)};
    surveyor.filled.Add(entity, {});
  }
  for (const Values& entity :
       named.value_or(std::vector<Values>(key.entities().empty() && start && end ? 1 : 0)))
    surveyor.filled.Add(entity, {});
  if (start) range.first = buckets.NumberOf(*start);
  if (end && *end > INT64_MIN) range.last = buckets.NumberOf(*end - 1);
  if (range.first <= range.last && end != INT64_MIN && (!start || start != end))
    survey.range = range;

  for (const auto& [entity, runs] : surveyor.filled.Sorted()) {
    if (filter.Picks(entity))
      survey.entities.emplace_back(entity, survey.range ? Clipped(runs, range) : BucketRuns());
  }
  return survey;
}

}  // namespace intarsia
