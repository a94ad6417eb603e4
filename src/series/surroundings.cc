#include "series/surroundings.h"

#include <arrow/compute/api.h>

#include <set>

#include "base/progress.h"
#include "catalog/activity.h"
#include "iceberg/arrow_types.h"
#include "series/lookup.h"
#include "series/ordered_stream.h"

namespace intarsia {
namespace {

// The entities that the result lists.
struct Listed {
  ByteDictionary keys;
  std::vector<Arrays> parts;                       // Of their columns, in the order of `keys`.
  std::vector<std::pair<int64_t, int64_t>> spans;  // The first and the last index of each.
  int64_t rows = 0;

  void Add(const OrderedRows& part) {
    RowIndices added;
    for (uint32_t run = 0; run < part.entities.ends.size(); ++run) {
      const uint32_t entity = keys.Insert(part.keys->GetView(run));
      if (entity == spans.size()) {
        spans.emplace_back(part.moments[part.entities.begin(run)].index, 0);
        added.push_back(run);
      }
      spans[entity].second = part.moments[part.entities.ends[run] - 1].index;
    }
    parts.push_back(TakeRows(part.entities.columns, added));
    rows += part.size();
  }
};

// One row for each of these entities, with nulls but for the column `field`.
OrderedRows RowsAt(const GroupReading& reading, Arrays entities, const std::vector<Moment>& moments,
                   const Field* field = nullptr, const ArrayPtr& values = nullptr) {
  Arrays columns;
  for (const Field& part : reading.shape.moment) {
    std::vector<int64_t> numbers;
    for (const Moment& moment : moments)
      numbers.push_back(columns.empty() ? moment.index : moment.sequence);
    columns.push_back(IntegersAs(std::move(numbers), StoredType(part.type)));
  }
  for (const Field& column : reading.columns) {
    columns.push_back(field != nullptr && field->id == column.id
                          ? values
                          : NullArray(StoredType(column.type), std::ssize(moments)));
  }
  Runs runs{std::move(entities), RunsOfOne(columns[0]).ends};
  return PutInOrder(reading.shape, std::move(runs), std::move(columns), 0);
}

// With both ends of the range, their buckets are known though they may have no row in it.
std::optional<OrderedRows> NamedEntities(const SeriesQuery& query, const GroupReading& reading) {
  const Fields& fields = reading.shape.entities;
  const auto named =
      query.entities ? query.entities->Named() : std::vector<Values>(fields.empty() ? 1 : 0);
  if (!query.start || !query.end || !named || named->empty()) return std::nullopt;
  Arrays entities;
  for (size_t i = 0; i < fields.size(); ++i) {
    Values values;
    for (const Values& entity : *named) values.push_back(entity[i]);
    entities.push_back(ArrayFromValues(values, fields[i].type));
  }
  return RowsAt(reading, std::move(entities), std::vector(named->size(), Moment{*query.end}));
}

void RefuseHugeFill(const ResamplePlan& plan, const Listed& listed) {
  Int128 buckets = 0;
  for (const auto& [first, last] : listed.spans) {
    buckets += Int128{plan.last_bucket ? *plan.last_bucket : plan.buckets.NumberOf(last)} + 1 -
               (plan.first_bucket ? *plan.first_bucket : plan.buckets.NumberOf(first));
  }
  if (buckets - listed.rows <= kMaxFilledBuckets) return;
  throw InputError(Cat(Option("fill"), " would make ", Saturate(buckets),
                       " buckets, and the limit is ", kMaxFilledBuckets,
                       " more than there are rows. Give a longer ", Option("every"),
                       ", a shorter range or fewer entities, or leave ", Option("fill"), " out."));
}

}  // namespace

std::vector<OrderedRows> RowsAroundRange(const SeriesQuery& query,
                                         const std::optional<Filter>& filter,
                                         const ResamplePlan& plan, const GroupReading& reading) {
  // The inputs whose newest value is wanted, with the index at or before which it lies.
  std::set<std::pair<int, int64_t>> wanted;
  for (const Aggregate& aggregate : plan.aggregates) {
    if (aggregate.looks_back() && query.start > INT64_MIN)
      wanted.emplace(aggregate.input.value().id, *query.start - 1);
    if (aggregate.function == Reduction::kTimeWeightedMean && query.end)
      wanted.emplace(aggregate.input.value().id, INT64_MAX);
  }
  std::vector<OrderedRows> around;
  if ((wanted.empty() && !plan.fill) || (query.start && query.start == query.end)) return around;

  const Busy busy(*query.state, Busy::As::kReader);
  DeleteLoader deletes(query.state);
  GroupReading keys_alone = reading;
  keys_alone.columns.clear();
  OrderedStream stream(query.Plan(*reading.filter), deletes, keys_alone);
  Listed listed;
  Progress progress("Reading keys", "rows");
  for (std::vector<OrderedRows> parts;
       !(parts = stream.Next([](OrderedRows part) { return part; })).empty();) {
    for (const OrderedRows& part : parts) {
      listed.Add(part);
      progress.Advance(part.size());
    }
  }
  if (auto named = plan.fill ? NamedEntities(query, reading) : std::nullopt)
    listed.Add(around.emplace_back(*std::move(named)));
  if (plan.fill) RefuseHugeFill(plan, listed);
  if (listed.spans.empty()) return around;

  const Arrays entities = ConcatenateColumns(std::move(listed.parts));
  for (const auto& [id, index] : wanted) {
    const Field& field = *std::ranges::find(reading.columns, id, &Field::id);
    const BoundFilter has_value(filter, *query.view.schema, query.state->zone(),
                                {arrow::compute::is_valid(arrow::compute::field_ref(field.name))});
    Lookup lookup(deletes, query.view, reading.shape,
                  {entities, std::vector(listed.spans.size(), index)}, has_value, std::nullopt);
    RowIndices rows;
    std::vector<Moment> moments;
    for (uint32_t i = 0; i < lookup.found().size(); ++i) {
      FoundRow& found = lookup.found()[i];
      if (index == INT64_MAX && found.moment.index < query.end) found = {};
      if (!found.exists()) continue;
      rows.push_back(i);
      moments.push_back(found.moment);
    }
    const Fetched fetched = lookup.Fetch({field});
    const ArrayPtr values = TakeRows(TakeOrNull(fetched.columns[0], fetched.row_of_label), rows);
    around.push_back(RowsAt(reading, TakeRows(entities, rows), moments, &field, values));
  }
  return around;
}

}  // namespace intarsia
