#include "series/series_query.h"

#include <arrow/compute/api.h>

#include "base/parallel.h"
#include "base/status.h"
#include "keys/key_codec.h"
#include "patch/patch_set.h"

namespace intarsia {
namespace {

std::optional<RowIndices> InBoth(std::optional<RowIndices> a, std::optional<RowIndices> b) {
  return a && b ? IntersectionOf(*a, *b) : a ? std::move(a) : std::move(b);
}

std::optional<RowIndices> RowsOfRuns(const Runs& runs, const std::optional<RowIndices>& chosen) {
  if (!chosen || chosen->size() == runs.ends.size()) return std::nullopt;
  RowIndices rows;
  for (const uint32_t run : *chosen) {
    for (uint32_t row = runs.begin(run); row < runs.ends[run]; ++row) rows.push_back(row);
  }
  return rows;
}

RowIndices PickedRuns(const Runs& runs, const EntityFilter& filter) {
  RowIndices picked;
  Values entity(runs.columns.size());
  for (uint32_t run = 0; run < runs.ends.size(); ++run) {
    for (size_t i = 0; i < entity.size(); ++i) entity[i] = ValueAt(*runs.columns[i], run);
    if (filter.Picks(entity)) picked.push_back(run);
  }
  return picked;
}

}  // namespace

SeriesQuery::SeriesQuery(TableStatePtr table, const ScanOptions& options,
                         const std::optional<std::string>& timezone)
    : state(std::move(table)), view(ChooseView(*state, options)), key(KeyIn(*state, view)) {
  if (key.fields.empty()) return;
  if (timezone) key.spec.timezone = timezone;
  if (options.entities) entities.emplace(key, options.entities);
  if (options.start) start = IndexValueOf(options.start, key);
  if (options.end) end = IndexValueOf(options.end, key);
  if (start && end && *start > *end) throw InputError("start lies after end.");
}

void SeriesQuery::RequireSchema() const {
  if (key.fields.empty())
    throw SchemaMismatchError("The table has no columns yet. Append to it first.");
}

std::vector<arrow::compute::Expression> SeriesQuery::InRange() const {
  std::vector<arrow::compute::Expression> conditions;
  const auto add = [&](const char* comparison, int64_t bound) {
    const auto value = Unwrap(ArrayFromValues({bound}, key.index().type)->GetScalar(0));
    conditions.push_back(arrow::compute::call(
        comparison, {arrow::compute::field_ref(key.index().name), arrow::compute::literal(value)}));
  };
  if (start) add("greater_equal", *start);
  if (end) add("less", *end);
  return conditions;
}

FileVersions SeriesQuery::Plan(const BoundFilter& filter) const {
  return PlanFiles(
      *state, view.snapshot,
      {Predicate::Op::kAnd, {filter.predicate(), entities ? entities->predicate() : Predicate()}});
}

bool GroupReading::MayMatch(const RangeLookup& ranges) const {
  return filter->predicate().MayMatch(ranges) &&
         (!entities || entities->predicate().MayMatch(ranges)) &&
         (region == nullptr || region->MayHoldAny(ranges));
}

Fields GroupReading::FieldsToFetch(const FileReader& reader, size_t group) const {
  const bool takes_all = filter->predicate().MatchesAll(reader.Ranges(group));
  return Concatenated(shape.fields(), takes_all ? columns : filter->columns());
}

std::optional<OrderedRows> GroupReading::Read(const FileReader& reader, size_t group) const {
  Runs runs = reader.RunsOf(group, shape.entities);
  std::optional<RowIndices> rows;
  if (entities) rows = RowsOfRuns(runs, PickedRuns(runs, *entities));
  if (runs.ends.empty() || (rows && rows->empty())) return std::nullopt;
  FileReader::Selection selection = reader.Select(group, *filter);
  rows = InBoth(std::move(rows), std::move(selection.rows));
  if (rows && rows->empty()) return std::nullopt;

  const auto whole = [&](const Field& field) {
    const Fields& known = filter->columns();
    const auto at =
        static_cast<size_t>(std::ranges::find(known, field.id, &Field::id) - known.begin());
    return at < selection.filter_columns.size()
               ? selection.filter_columns[at]
               : reader.Column(group, field, rows ? &*rows : nullptr);
  };
  Arrays read;
  for (const Field& field : shape.moment) read.push_back(whole(field));
  if (skips_null_keys) rows = WithWholeKeys(runs, read, std::move(rows));
  if (region != nullptr)
    rows = InBoth(std::move(rows), region->RowsInside(runs, shape.MomentsOf(read, runs.rows())));
  if (rows && rows->empty()) return std::nullopt;
  const Prefetched chunks = reader.Prefetch(group, columns);
  if (rows) {
    runs = runs.Take(*rows);
    read = TakeRows(read, *rows);
  }
  if (read_live_rows) {
    std::ranges::move(read_live_rows(reader, group), std::back_inserter(read));
  } else {
    read.resize(shape.moment.size() + columns.size());
    ParallelFor(columns.size(), [&](size_t i) {
      const ArrayPtr values = whole(columns[i]);
      read[shape.moment.size() + i] = rows ? TakeRows(values, *rows) : values;
    });
  }
  for (const ArrayPtr& column : annotate ? annotate(reader, group) : Arrays())
    read.push_back(rows ? TakeRows(column, *rows) : column);
  return PutInOrder(shape, std::move(runs), std::move(read), RankOf(reader, group));
}

std::optional<RowIndices> WithWholeKeys(const Runs& entities, const Arrays& moment,
                                        std::optional<RowIndices> rows) {
  rows = InBoth(std::move(rows), RowsWithoutNulls(moment, moment.size()));
  return InBoth(std::move(rows),
                RowsOfRuns(entities, RowsWithoutNulls(entities.columns, entities.columns.size())));
}

}  // namespace intarsia
