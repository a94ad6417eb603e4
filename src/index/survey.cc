#include "index/survey.h"

#include <algorithm>
#include <mutex>
#include "base/parallel.h"
#include "base/progress.h"
#include "base/settings.h"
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

struct GroupKeys {
  Runs entities;
  ArrayPtr index;

  GroupKeys(const TimeSeriesKey& key, const FileReader& reader, size_t group) {
    const Prefetched chunks = reader.Prefetch(group, key.entities_and_index());
    entities = reader.RunsOf(group, key.entities());
    index = reader.Column(group, key.index());
  }

  FilledBuckets Fill(const std::optional<RowIndices>& rows, const Buckets& buckets) const {
    return rows ? FilledBuckets::Of(entities.Take(*rows), TakeRows(index, *rows), buckets)
                : FilledBuckets::Of(entities, index, buckets);
  }
};

constexpr BucketRun kNoBuckets{INT64_MAX, INT64_MIN};

BucketRun HullOf(const BucketRuns& runs, BucketRun hull = kNoBuckets) {
  for (const BucketRun run : runs)
    hull = {std::min(hull.first, run.first), std::max(hull.last, run.last)};
  return hull;
}

FilledBuckets WithNoRuns(Arrays entities, size_t count) {
  return {{std::move(entities), RowIndices(count)}};
}

class Surveyor {
 public:
  Surveyor(const TableStatePtr& state, const Buckets& buckets, const Field* column,
           const EntityFilter* filter)
      : key_(*state->key()),
        buckets_(buckets),
        stored_buckets_(key_),
        column_(column),
        filter_(filter),
        deletes_(state) {
    if (stored_buckets_.NestsIn(buckets)) summaries_ = KeySummaries::For(key_);
  }

  void Add(const FileVersion& version) {
    const FileReader reader(version, deletes_);
    const bool has_nulls =
        column_ != nullptr &&
        RangesOf(deletes_.state(), version)(column_->id, column_->type).may_be_null;
    if (auto summary = summaries_ && version.deletes.empty() && !has_nulls
                           ? summaries_->Read(*reader.file())
                           : std::nullopt) {
      return Add(Coarsened(*std::move(summary)));
    }
    ParallelFor(reader.group_count(), [&](size_t group) {
      if (filter_ != nullptr && !filter_->predicate().MayMatch(reader.Ranges(group))) return;
      const GroupKeys keys(key_, reader, group);
      auto rows = reader.LiveRows(group);
      FilledBuckets present = keys.Fill(rows, buckets_);
      const RowIndices nulls = has_nulls ? NullRows(*reader.Column(group, *column_)) : RowIndices();
      if (nulls.empty()) return Add(std::move(present));
      // Those rows fill nothing, but they name entities, and count for the range.
      Add(WithNoRuns(present.entities.columns, present.size()), HullOf(present.runs));
      Add(keys.Fill(Without(rows.value_or(RowsExcept(keys.index->length())), nulls), buckets_));
    });
  }

  void Add(FilledBuckets part, BucketRun hull = kNoBuckets) {
    if (filter_ != nullptr) part = part.Only(Picked(part));
    hull = HullOf(part.runs, hull);
    const std::scoped_lock lock(mutex_);
    hull_ = {std::min(hull_.first, hull.first), std::max(hull_.last, hull.last)};
    held_ += part.size() + part.runs.size();
    parts_.push_back(std::move(part));
    // Many files of the same entities would otherwise add up.
    constexpr size_t kItemBytes = 32;
    if (held_ < (2 * merged_) + (MemoryLimit() / 8 / kItemBytes)) return;
    FilledBuckets all = Finish();
    held_ = merged_ = all.size() + all.runs.size();
    parts_.push_back(std::move(all));
  }

  // Of the rows that were read.
  BucketRun hull() const { return hull_; }
  FilledBuckets Finish() {
    return FilledBuckets::Merged(key_.entities(), std::exchange(parts_, {}));
  }

  // Of all rows. It reads only the row groups whose bounds promise more than has been found.
  BucketRun HullOfTable() {
    const TableState& state = deletes_.state();
    BucketRun hull = kNoBuckets;
    const auto may_widen = [&](const RangeLookup& ranges) {
      const ColumnRange range = ranges(key_.index().id, key_.index().type);
      return IsNull(range.lower) || IsNull(range.upper) ||
             buckets_.NumberOf(std::get<int64_t>(range.lower)) < hull.first ||
             buckets_.NumberOf(std::get<int64_t>(range.upper)) > hull.last;
    };
    const FileVersions versions = PlanFiles(state, state.current_snapshot());
    for (const size_t file : EndsFirst(versions.size())) {
      if (!may_widen(RangesOf(state, versions[file]))) continue;
      const FileReader reader(versions[file], deletes_);
      // The summary of many row groups would cost more than the two at the ends.
      const bool is_small =
          summaries_ && reader.group_count() <= 2 && versions[file].deletes.empty();
      if (auto summary = is_small ? summaries_->Read(*reader.file()) : std::nullopt) {
        hull = HullOf(Coarsened(*std::move(summary)).runs, hull);
        continue;
      }
      for (const size_t group : EndsFirst(reader.group_count())) {
        CheckInterrupt();
        if (may_widen(reader.Ranges(group)))
          hull = HullOf(GroupKeys(key_, reader, group).Fill(reader.LiveRows(group), buckets_).runs,
                        hull);
      }
    }
    return hull;
  }

 private:
  // Files are planned by their first index value, so the first and the last mostly settle it.
  static std::vector<size_t> EndsFirst(size_t count) {
    std::vector<size_t> order(count);
    for (size_t i = 1; i < count; ++i) order[i] = count - i;
    return order;
  }

  RowIndices Picked(const FilledBuckets& part) const {
    RowIndices picked;
    Values entity(part.entities.columns.size());
    for (uint32_t row = 0; row < part.size(); ++row) {
      for (size_t i = 0; i < entity.size(); ++i)
        entity[i] = ValueAt(*part.entities.columns[i], row);
      if (filter_->Picks(entity)) picked.push_back(row);
    }
    return picked;
  }

  FilledBuckets Coarsened(FilledBuckets filled) const {
    if (buckets_.NestsIn(stored_buckets_)) return filled;
    for (BucketRun& run : filled.runs) {
      run = {buckets_.NumberOf(stored_buckets_.StartOf(run.first)),
             buckets_.NumberOf(stored_buckets_.StartOf(run.last))};
    }
    return filled;
  }

  const TimeSeriesKey& key_;
  const Buckets& buckets_;
  Buckets stored_buckets_;
  const Field* column_;
  const EntityFilter* filter_;
  std::optional<KeySummaries> summaries_;
  DeleteLoader deletes_;
  std::mutex mutex_;
  std::vector<FilledBuckets> parts_;
  size_t held_ = 0;  // Entities and runs.
  size_t merged_ = 0;
  BucketRun hull_ = kNoBuckets;
};

FilledBuckets Unfilled(const Fields& fields, const std::vector<Values>& entities) {
  Arrays columns;
  for (const Field& field : fields) {
    Values values;
    for (const Values& entity : entities) values.push_back(entity[columns.size()]);
    columns.push_back(ArrayFromValues(values, field.type));
  }
  return WithNoRuns(std::move(columns), entities.size());
}

void Clip(FilledBuckets& filled, BucketRun range) {
  uint32_t kept = 0;
  for (uint32_t at = 0; uint32_t& end : filled.entities.ends) {
    for (; at < end; ++at) {
      const BucketRun run{std::max(filled.runs[at].first, range.first),
                          std::min(filled.runs[at].last, range.last)};
      if (run.first <= run.last) filled.runs[kept++] = run;
    }
    end = kept;
  }
  filled.runs.resize(kept);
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

  // An entity is listed wherever its rows lie.
  const auto named = filter.Named();
  Predicate wanted = filter.predicate();
  if (start && end && named && *start < *end) {
    using Op = Predicate::Op;
    wanted = {Op::kAnd,
              {wanted, Predicate::On(index, Op::kGreaterEqual, {buckets.Around(*start).first}),
               Predicate::On(index, Op::kLessEqual, {buckets.Around(*end - 1).second})}};
  }
  const FileVersions versions = PlanFiles(*state, state->current_snapshot(), wanted);
  Surveyor surveyor(state, buckets,
                    options.column ? &state->schema().Column(*options.column) : nullptr,
                    options.entities ? &filter : nullptr);
  Progress progress("Reading keys", "files", std::ssize(versions));
  ParallelFor(versions.size(), [&](size_t i) {
    surveyor.Add(versions[i]);
    progress.Advance(1);
  });

  surveyor.Add(Unfilled(key.entities(), named.value_or(std::vector<Values>(
                                            key.entities().empty() && start && end ? 1 : 0))));
  // A default end of the range is the whole table's.
  BucketRun range = options.entities && !(start && end) ? surveyor.HullOfTable() : surveyor.hull();
  if (start) range.first = buckets.NumberOf(*start);
  if (end && *end > INT64_MIN) range.last = buckets.NumberOf(*end - 1);
  if (range.first <= range.last && end != INT64_MIN && (!start || start != end))
    survey.range = range;

  survey.filled = surveyor.Finish();
  Clip(survey.filled, survey.range.value_or(kNoBuckets));
  return survey;
}

}  // namespace intarsia
