#include "series/resample.h"

#include <map>
#include <set>

#include "base/progress.h"
#include "catalog/activity.h"
#include "expr/casts.h"
#include "scan/batch_reader.h"
#include "series/ordered_stream.h"
#include "series/surroundings.h"

namespace intarsia {
namespace {

Buckets BucketsOf(const TimeSeriesKey& key, const ResampleOptions& options) {
  const Field& index = key.index();
  if (options.timezone && !index.type.is_zoned()) {
    throw InputError(Cat("The index '", index.name, "' has the type ", ToString(index.type),
                         ", which has no time zone to convert from. Leave ", Option("timezone"),
                         " out."));
  }
  return {{.index_granularity = options.every, .timezone = key.spec.timezone}, index.type};
}

ResamplePlan PlanOf(const SeriesQuery& query, const ResampleOptions& options) {
  query.RequireSchema();
  ResamplePlan plan{{}, BucketsOf(query.key, options), query.key.index().type, options.fill};
  if (options.aggregates.empty())
    throw InputError("aggregates is empty. Give at least one, such as n = count().");
  const std::vector<std::string> key_names = NamesOf(query.key.entities_and_index());
  std::set<std::string> names(key_names.begin(), key_names.end());
  for (const auto& [name, text] : options.aggregates) {
    const Aggregate& aggregate =
        plan.aggregates.emplace_back(ParseAggregate(name, text, *query.view.schema));
    if (!names.insert(name).second) {
      throw SchemaMismatchError(Cat("The result would have two columns named '", name,
                                    "'. Give the aggregate another name."));
    }
    if (plan.fill == Fill::kLinear && !IsNumber(aggregate.result.type)) {
      throw QueryError(Cat("The aggregate '", name, "' has the type ",
                           ToString(aggregate.result.type), ", which cannot be interpolated. Use ",
                           Choice("fill", "previous"), "."));
    }
  }
  if (query.start) plan.first_bucket = plan.buckets.NumberOf(*query.start);
  if (query.end > INT64_MIN) plan.last_bucket = plan.buckets.NumberOf(*query.end - 1);
  return plan;
}

GroupReading ReadingOf(const SeriesQuery& query, const ResamplePlan& plan,
                       const ResampleOptions& options) {
  GroupReading reading{
      KeyShape(query.key),
      {},
      std::make_shared<BoundFilter>(
          options.filter, *query.view.schema,
          options.timezone ? FindZone(*options.timezone) : query.state->zone(), query.InRange()),
      query.entities,
      /*skips_null_keys=*/true};
  for (const Aggregate& aggregate : plan.aggregates) {
    if (aggregate.input && !HasField(reading.columns, aggregate.input->id))
      reading.columns.push_back(*aggregate.input);
  }
  return reading;
}

// Entities mostly share their buckets, and one in a time zone is slow to work out.
class BucketFinder {
 public:
  BucketFinder(const SeriesQuery& query, const Buckets& buckets)
      : buckets_(buckets),
        first_(query.start.value_or(INT64_MIN)),
        last_(query.end ? Saturate(Int128{*query.end} - 1) : INT64_MAX) {}

  CellBucket Find(int64_t value) {
    if (value < first_) return {0, buckets_.Around(first_).first, INT64_MIN, first_ - 1, 0};
    if (value > last_) return {0, 0, last_ + 1, INT64_MAX, 0};
    if (next_ == known_.end() || value < next_->second.first || value > next_->first)
      next_ = known_.lower_bound(value);
    if (next_ != known_.end() && next_->second.first <= value) return (next_++)->second;
    const auto [start, last] = buckets_.Around(value);
    const CellBucket bucket{buckets_.NumberOf(value), start, std::max(start, first_),
                            std::min(last, last_), 1};
    if (known_.size() < kMaxKnown) known_.emplace_hint(next_, bucket.last, bucket);
    return bucket;
  }

 private:
  static constexpr size_t kMaxKnown = 4096;

  const Buckets& buckets_;
  const int64_t first_;
  const int64_t last_;
  std::map<int64_t, CellBucket> known_;  // By their last values.
  std::map<int64_t, CellBucket>::iterator next_ = known_.end();
};

class Resampler {
 public:
  Resampler(const TableStatePtr& state, const ResampleOptions& options)
      : query_(state,
               {.version = options.version,
                .tag = options.tag,
                .entities = options.entities,
                .start = options.start,
                .end = options.end},
               options.timezone),
        plan_(PlanOf(query_, options)),
        reading_(ReadingOf(query_, plan_, options)),
        deletes_(state),
        stream_(query_.Plan(*reading_.filter), deletes_, reading_) {
    for (OrderedRows& rows : RowsAroundRange(query_, options.filter, plan_, reading_))
      if (rows.size() > 0)
        stream_.Include(rows.PlaceOf(0), rows.size_bytes(), [rows] { return rows; });
  }

  Fields ResultFields() const {
    Fields fields = query_.key.entities_and_index();
    for (const Aggregate& aggregate : plan_.aggregates) {
      Field& field = fields.emplace_back(aggregate.result);
      if (plan_.fill == Fill::kLinear && plan_.Fills(aggregate)) field.type = {TypeId::kDouble};
    }
    return fields;
  }

  std::optional<RowStream::Rows> Next() {
    if (!busy_) busy_.emplace(*query_.state, Busy::As::kReader);
    for (Progress progress("Resampling", "rows");;) {
      if (RowStream::Rows rows = rows_.Next(); rows.count > 0) return rows;
      if (has_ended_) return std::nullopt;
      std::vector<Cells> parts = stream_.Next([&](const OrderedRows& part) {
        progress.Advance(part.size());
        return CellsOf(part);
      });
      has_ended_ = parts.empty();
      rows_.Add(std::move(parts));
    }
  }

 private:
  Cells CellsOf(const OrderedRows& part) const {
    BucketFinder finder(query_, plan_.buckets);
    std::vector<CellBucket> buckets;
    RowIndices ends;
    Runs entities{part.entities.columns};
    for (uint32_t row = 0; const uint32_t end : part.entities.ends) {
      while (row < end) {
        buckets.push_back(finder.Find(part.moments[row].index));
        row = part.moments.FirstAfter({buckets.back().last, INT64_MAX}, row + 1, end);
        ends.push_back(row);
      }
      entities.ends.push_back(static_cast<uint32_t>(ends.size()));
    }
    entities.columns.push_back(part.keys);
    Cells cells{entities.Expand(entities.columns.size() - 1), Packed(std::move(buckets))};
    for (size_t i = 0; i < part.entities.columns.size(); ++i)
      cells.entities.push_back(entities.Expand(i));
    for (const Aggregate& aggregate : plan_.aggregates) {
      const Fields& read = reading_.columns;
      const size_t place =
          aggregate.input
              ? reading_.shape.moment.size() +
                    (std::ranges::find(read, aggregate.input->id, &Field::id) - read.begin())
              : 0;
      cells.summaries.push_back(Summarize(aggregate, part.columns[place], part.columns[0], ends));
    }
    return cells;
  }

  const SeriesQuery query_;
  const ResamplePlan plan_;
  const GroupReading reading_;
  DeleteLoader deletes_;
  OrderedStream stream_;
  BucketRows rows_{plan_};
  std::optional<Busy> busy_;
  bool has_ended_ = false;
};

}  // namespace

Source Resample(const TableStatePtr& state, const ResampleOptions& options) {
  const auto resampler = std::make_shared<Resampler>(state, options);
  return MakeBatchReader(state->root(), resampler->ResultFields(),
                         [resampler] { return resampler->Next(); });
}

}  // namespace intarsia
