#include "windows/asof_join.h"

#include <arrow/compute/api.h>

#include <deque>
#include <set>

#include "base/parallel.h"
#include "base/progress.h"
#include "catalog/activity.h"
#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"
#include "scan/batch_reader.h"
#include "series/label_source.h"
#include "series/label_times.h"
#include "series/series_query.h"
#include "windows/label_windows.h"

namespace intarsia {
namespace {

Fields ColumnsToJoin(const SeriesQuery& query, const AsofOptions& options) {
  query.RequireSchema();
  const Schema& schema = *query.view.schema;
  if (options.columns)
    return options.columns->empty() ? Fields() : ColumnsNamed(schema, *options.columns, "columns");
  Fields columns = schema.fields();
  const Fields matched_on = query.key.entities_and_index();
  std::erase_if(columns, [&](const Field& field) { return HasField(matched_on, field.id); });
  return columns;
}

class AsofJoin {
 public:
  AsofJoin(const TableStatePtr& state, const Source& left, const AsofOptions& options)
      : options_(options),
        query_(state, {.version = options.version, .tag = options.tag}),
        columns_(ColumnsToJoin(query_, options)),
        computed_(options.compute, *state, query_.view),
        shape_(query_.key),
        left_(left, "left", state, query_.view, Concatenated(columns_, computed_.fields)),
        time_place_(left_.PlaceOf(options.on.value_or(query_.key.index().name),
                                  Cat("Name its column of times with ", Option("on", "..."), "."))),
        times_(*left_.schema().field(time_place_), query_.key.index(), options),
        deletes_(state) {
    const std::vector<std::string> by = options.by.value_or(NamesOf(shape_.entities));
    if (by.size() != shape_.entities.size()) {
      throw SchemaMismatchError(
          Cat(Option("by"), " must name one column of left for each entity column. The table has ",
              shape_.entities.empty() ? "none" : ListNames(NamesOf(shape_.entities)), "."));
    }
    for (const std::string& name : by) {
      entity_places_.push_back(
          left_.PlaceOf(name, Cat("Name its entity columns with ", Option("by", "..."), ".")));
    }
    EntitiesOf({});
  }

  // Those that the result adds to left's.
  Fields AddedFields() const {
    Fields added = columns_;
    for (Field& field : added) field.name = options_.prefix + field.name;
    if (options_.matched) added.emplace_back(query_.key.index()).name = *options_.matched;
    added = Concatenated(std::move(added), computed_.fields);
    const std::vector<std::string> left_names = left_.schema().field_names();
    std::set<std::string> names(left_names.begin(), left_names.end());
    for (Field& field : added) {
      field.required = false;
      if (names.insert(field.name).second) continue;
      const bool is_stored = &field - added.data() < std::ssize(columns_);
      throw SchemaMismatchError(
          Cat("The result would have two columns named '", field.name, "'. ",
              is_stored
                  ? Cat("Tell the table's from those of left with ", Option("prefix", "..."), ".")
                  : Cat("Give another name in ", Option(field.id < 0 ? "compute" : "matched"),
                        ", or choose the table's columns with ", Option("columns", "[...]"), ".")));
    }
    return added;
  }

  std::optional<RowStream::Rows> Next() {
    if (chunk_.empty()) JoinChunk();
    if (chunk_.empty()) return std::nullopt;
    const int64_t count = std::min(chunk_.front()->num_rows(), batch_rows_);
    const size_t passed = chunk_.front()->num_columns();
    RowStream::Rows rows{chunk_.front()->Slice(0, count)->columns(), count};
    rows.columns.resize(passed + joined_.size());
    ParallelFor(joined_.size(), [&](size_t i) {
      rows.columns[passed + i] =
          TakeOrNull(joined_[i].values, std::span(*joined_[i].places).subspan(next_row_, count));
    });
    next_row_ += count;
    chunk_.front() = chunk_.front()->Slice(count);
    if (chunk_.front()->num_rows() == 0) chunk_.pop_front();
    return rows;
  }

 private:
  struct JoinedColumn {
    ArrayPtr values;
    std::shared_ptr<const RowIndices> places;  // In `values`, for each row of the chunk.
  };

  // The labels that can have a match.
  struct Asked {
    Labels labels;
    RowIndices rows;                // Of the chunk.
    std::vector<int64_t> earliest;  // For each row of the chunk, with a tolerance.
  };

  Arrays EntitiesOf(const std::vector<BatchPtr>& chunk) const {
    Arrays entities;
    for (size_t i = 0; i < entity_places_.size(); ++i)
      entities.push_back(left_.Converted(chunk, entity_places_[i], shape_.entities[i]));
    return entities;
  }

  Lookup Find(const Labels& labels, const RowIndices& rows, const std::vector<int64_t>& earliest,
              std::vector<arrow::compute::Expression> conditions) {
    Lookup lookup(deletes_, query_.view, shape_, labels,
                  BoundFilter(std::nullopt, *query_.view.schema, nullptr, std::move(conditions)),
                  times_.max_age());
    for (size_t i = 0; i < rows.size() && !earliest.empty(); ++i) {
      if (lookup.found()[i].moment.index < earliest[rows[i]]) lookup.found()[i] = {};
    }
    return lookup;
  }

  // Only the labels whose newest row has a null are looked up again.
  void SkipNulls(const Field& field, const Asked& asked, JoinedColumn& column) {
    RowIndices again;
    RowIndices rows;
    for (uint32_t i = 0; i < asked.rows.size(); ++i) {
      const uint32_t place = (*column.places)[asked.rows[i]];
      if (place == kNoRow || column.values->IsValid(place)) continue;
      again.push_back(i);
      rows.push_back(asked.rows[i]);
    }
    const Fetched earlier = Find(asked.labels.Take(again), rows, asked.earliest,
                                 {arrow::compute::is_valid(arrow::compute::field_ref(field.name))})
                                .Fetch({field});
    RowIndices places = *column.places;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (earlier.row_of_label[i] != kNoRow)
        places[rows[i]] = column.values->length() + earlier.row_of_label[i];
    }
    column = {ConcatenateArrays({column.values, earlier.columns[0]}),
              std::make_shared<RowIndices>(std::move(places))};
  }

  JoinedColumn MatchedTimes(const std::vector<FoundRow>& found, const RowIndices& rows,
                            int64_t count) const {
    std::vector<int64_t> times(found.size());
    RowIndices places(count, kNoRow);
    for (uint32_t i = 0; i < found.size(); ++i) {
      times[i] = found[i].moment.index;
      if (found[i].exists()) places[rows[i]] = i;
    }
    return {IntegersAs(std::move(times), StoredType(query_.key.index().type)),
            std::make_shared<RowIndices>(std::move(places))};
  }

  void Add(const Fetched& fetched, const RowIndices& rows, int64_t count) {
    const auto places = std::make_shared<RowIndices>(Scatter(fetched.row_of_label, rows, count));
    for (const ArrayPtr& column : fetched.columns) joined_.push_back({column, places});
  }

  void JoinStored(const Asked& asked, int64_t count) {
    Lookup lookup = Find(asked.labels, asked.rows, asked.earliest, {});
    Add(lookup.Fetch(columns_), asked.rows, count);
    for (size_t i = 0; i < columns_.size() && options_.skip_nulls; ++i) {
      if (joined_[i].values->null_count() > 0) SkipNulls(columns_[i], asked, joined_[i]);
    }
    if (options_.matched) joined_.push_back(MatchedTimes(lookup.found(), asked.rows, count));
  }

  void JoinChunk() {
    joined_.clear();
    next_row_ = 0;
    const std::vector<BatchPtr> chunk = left_.NextChunk();
    if (chunk.empty()) return;
    const Busy busy(*query_.state, Busy::As::kReader);
    const Progress progress("Finding rows", "rows");
    LabelTimes::Bounds bounds;
    for (const BatchPtr& batch : chunk) times_.Add(batch->column(time_place_), bounds);
    const int64_t count = std::ssize(bounds.latest);
    Asked asked{{EntitiesOf(chunk), std::move(bounds.latest)},
                RowsExcept(count, bounds.hopeless),
                std::move(bounds.earliest)};
    if (const auto whole = RowsWithoutNulls(asked.labels.entities, entity_places_.size()))
      asked.rows = IntersectionOf(asked.rows, *whole);
    if (std::ssize(asked.rows) < count) asked.labels = asked.labels.Take(asked.rows);

    if (!columns_.empty() || options_.matched) JoinStored(asked, count);
    if (!computed_.terms.empty()) {
      bounds.earliest = std::move(asked.earliest);
      Add(ComputeAtLabels(computed_, query_, asked.labels, asked.rows, bounds,
                          options_.allow_exact_matches, deletes_),
          asked.rows, count);
    }
    // Many labels may share one large row.
    Arrays values;
    for (const JoinedColumn& column : joined_) values.push_back(column.values);
    batch_rows_ = RepeatedRowsPerBatch(values);
    chunk_.assign(chunk.begin(), chunk.end());
  }

  const AsofOptions options_;
  const SeriesQuery query_;
  const Fields columns_;
  const ComputedColumns computed_;
  const KeyShape shape_;
  LabelSource left_;
  const int time_place_;
  const LabelTimes times_;
  std::vector<int> entity_places_;
  DeleteLoader deletes_;

  std::deque<BatchPtr> chunk_;  // Its rows that are still to be given.
  std::vector<JoinedColumn> joined_;
  int64_t next_row_ = 0;
  int64_t batch_rows_ = 1;
};

}  // namespace

Source JoinAsof(const TableStatePtr& state, const Source& left, const AsofOptions& options) {
  const auto join = std::make_shared<AsofJoin>(state, left, options);
  return MakeBatchReader(
      state->root(), join->AddedFields(), [join] { return join->Next(); }, std::nullopt,
      left->schema()->fields());
}

}  // namespace intarsia
