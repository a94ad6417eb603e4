#include "derive/filler.h"

#include <algorithm>

#include "base/parallel.h"
#include "derive/recompute.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

constexpr uint32_t kMaxStretchRows = 1 << 17;

size_t PlaceAmong(const Fields& fields, int id) {
  return std::ranges::find(fields, id, &Field::id) - fields.begin();
}

// Takes so many rows off the front.
Arrays PopRows(std::deque<Arrays>& ready, uint32_t count) {
  if (ready.front().empty()) return {};
  std::vector<Arrays> parts;
  for (int64_t missing = count; missing > 0;) {
    const int64_t held = ready.front()[0]->length();
    const int64_t taken = std::min(held, missing);
    parts.push_back(SliceRows(ready.front(), 0, taken));
    ready.front() = SliceRows(ready.front(), taken, held - taken);
    if (taken == held) ready.pop_front();
    missing -= taken;
  }
  return ConcatenateColumns(std::move(parts));
}

// A wanted column that is not among them is null.
Arrays Picked(const Fields& wanted, const Fields& fields, const Arrays& columns, uint32_t rows) {
  Arrays picked;
  for (const Field& field : wanted) {
    const size_t place = PlaceAmong(fields, field.id);
    picked.push_back(place < fields.size() ? columns[place]
                                           : NullArray(StoredType(field.type), rows));
  }
  return picked;
}

}  // namespace

Filler::Filler(TableStatePtr state, Definitions definitions, const Draft& draft, FunctionCall call,
               Arrays columns, const SortedKeys& sorted)
    : state_(std::move(state)),
      definitions_(std::move(definitions)),
      call_(std::move(call)),
      columns_(std::move(columns)),
      sorted_(sorted),
      is_in_order_(std::ranges::is_sorted(sorted.order)),
      deletes_(state_) {
  std::erase_if(definitions_, [](const Definition& one) { return one.problem != nullptr; });
  const auto has_windows = [](const Definition& one) { return one.term && one.term->has_windows; };
  if (std::ranges::any_of(definitions_, has_windows)) shape_.emplace(*state_->key());
  ChooseStages();
  try {
    if (shape_) OpenStream(draft);
  } catch (const CorruptTableError&) {
    is_right_ = false;  // The base may have expired. If not, the commit meets this again.
  }
}

void Filler::ChooseStages() {
  if (shape_) by_row_.held = in_stream_.held = shape_->moment;
  const auto hold = [](Stage& stage, const Field& field) {
    if (!HasField(stage.held, field.id)) stage.held.push_back(field);
  };
  const auto is_streamed = [&](const Field& field) { return HasField(in_stream_.given, field.id); };
  for (const Definition& definition : definitions_) {
    // Any thread gathers rows for the stream, and only the caller's may call a function.
    const bool streams = shape_ && (!definition.term || definition.term->has_windows ||
                                    std::ranges::any_of(definition.inputs, is_streamed));
    (streams ? in_stream_ : by_row_).definitions.push_back(&definition);
    for (const Field& input : definition.inputs) {
      if (streams) hold(in_stream_, input);
      if (!is_streamed(input)) hold(by_row_, input);
    }
    if (streams) {
      in_stream_.given.push_back(definition.column);
    } else {
      by_row_.held.push_back(definition.column);
    }
  }
  by_row_.given = by_row_.held;
}

bool Filler::needs_callers_thread() const {
  return std::ranges::any_of(definitions_, &Definition::is_function);
}

bool Filler::IsComputed(const Field& field) const {
  return std::ranges::any_of(definitions_,
                             [&](const Definition& one) { return one.column.id == field.id; });
}

size_t Filler::PlaceOf(const Field& field) const {
  return state_->schema().FindRoute(field.id)->column;
}

Arrays Filler::Given(const Fields& fields, std::span<const uint32_t> rows) const {
  Arrays some;
  for (const Field& field : fields) some.push_back(TakeRows(columns_[PlaceOf(field)], rows));
  return some;
}

void Filler::OpenStream(const Draft& draft) {
  entities_ = {Given(shape_->entities, sorted_.newest()), sorted_.entity_ends};
  RowIndices firsts;
  for (size_t run = 0; run < entities_.ends.size(); ++run)
    firsts.push_back(sorted_.order[entities_.begin(run)]);
  const Moments moments = shape_->MomentsOf(Given(shape_->moment, firsts), std::ssize(firsts));
  std::vector<IndexRange> spans;
  for (size_t i = 0; i < firsts.size(); ++i) spans.push_back({moments[i].index, moments[i].index});
  Region::Builder starts(*shape_);
  starts.Add(entities_.columns, spans);
  region_ = std::move(starts).Build();
  is_right_ = !region_->HasRowsFromStart(PlannerOf(draft), deletes_);
  if (!is_right_) return;

  Reach back;
  for (const Definition& definition : definitions_) {
    if (definition.term) back.Include(ReachBack(*definition.term));
  }
  Widen(*region_, Region::Direction::kBack, back, PlannerOf(draft), deletes_);
  // A last column tells the new rows from the stored ones.
  const GroupReading reading{
      .shape = *shape_,
      .columns = {in_stream_.held.begin() + std::ssize(shape_->moment), in_stream_.held.end()},
      .filter = std::make_shared<BoundFilter>(std::nullopt, state_->schema()),
      .region = &*region_,
      .annotate = [](const FileReader& reader, size_t group) {
        return Arrays{ArrayOf(Flags(reader.group(group).rows))};
      }};
  blocks_.emplace(draft.Plan(region_->Bounds()), deletes_, reading, std::move(back));
}

// In stretches, each of which is gathered when the stream reaches it.
void Filler::IncludeNewRows(uint32_t stretch_rows) {
  for (uint32_t begin = 0; begin < entities_.rows(); begin += stretch_rows) {
    const uint32_t count = std::min(entities_.rows() - begin, stretch_rows);
    const OrderedRows first =
        PutInOrder(*shape_, entities_.Slice(begin, begin + 1),
                   Given(by_row_.held, std::span(sorted_.order).subspan(begin, 1)), INT64_MAX);
    // Each stretch fills a place of its own, which a deque never moves.
    Arrays& ready = by_row_.ready.emplace_back();
    const auto stretch = [this, begin, count, &ready] {
      const Arrays columns = ComputeRows(begin, count);
      ready = Picked(by_row_.given, by_row_.held, columns, count);
      Arrays streamed = Picked(in_stream_.held, by_row_.held, columns, count);
      streamed.push_back(ArrayOf(Flags(count, 1)));
      return PutInOrder(*shape_, entities_.Slice(begin, begin + count), std::move(streamed),
                        INT64_MAX);
    };
    blocks_->Include(first.PlaceOf(0), SizeInBytes(first.columns) * count, stretch);
  }
}

// Gives all columns that the first stage holds.
Arrays Filler::ComputeRows(uint32_t begin, uint32_t count) const {
  const auto rows = std::span(sorted_.order).subspan(begin, count);
  Arrays columns(by_row_.held.size());
  ParallelFor(columns.size(), [&](size_t i) {
    const Field& field = by_row_.held[i];
    if (IsComputed(field)) return;
    const ArrayPtr& all = columns_[PlaceOf(field)];
    columns[i] = is_in_order_ ? all->Slice(begin, count) : TakeRows(all, rows);
  });
  const auto describe = [&](uint32_t row) {
    const Fields key = state_->KeyColumns();
    return DescribeKey(key, Given(key, rows.subspan(row, 1)), 0);
  };
  Compute(by_row_, {{columns, nullptr, 0, describe}}, {{0, count}});
  return columns;
}

void Filler::ComputeBlocks() {
  std::vector<Block>& blocks = blocks_->Next();
  if (blocks.empty()) throw Error("The ordered stream lost rows that were to be written.");
  std::vector<Sheet> sheets;
  std::vector<Targets> targets;
  for (Block& block : blocks) {
    const auto is_new = ValuesOf<uint8_t>(*block.rows.columns.back());
    RowIndices rows = FlaggedRows(is_new, block.first_new);
    if (rows.empty()) continue;
    streamed_rows_ += rows.size();
    targets.push_back({.rows = std::move(rows)});
    sheets.push_back({block.rows.columns, &block.rows, block.first_new,
                      [&](uint32_t row) { return DescribeRow(*shape_, block.rows, row); }});
  }
  std::ranges::move(Compute(in_stream_, sheets, targets), std::back_inserter(in_stream_.ready));
}

// Gives each sheet's new cells, and also puts them into the columns that it holds. In the first
// stage those are null pointers until then.
std::vector<Arrays> Filler::Compute(const Stage& stage, const std::vector<Sheet>& sheets,
                                    const std::vector<Targets>& targets) const {
  std::vector results(sheets.size(), Arrays(stage.definitions.size()));
  ForEachByDepth(stage.definitions, sheets.size(), [&](size_t sheet, size_t i) {
    const Definition& definition = *stage.definitions[i];
    const auto column_of = [&](int id) -> ArrayPtr& {
      return sheets[sheet].columns[PlaceAmong(stage.held, id)];
    };
    const ArrayPtr& values = results[sheet][i] =
        ComputeCells(definition, sheets[sheet], column_of, targets[sheet], call_);
    if (!HasField(stage.held, definition.column.id)) return;
    ArrayPtr& column = column_of(definition.column.id);
    column = column ? Overlay(std::move(column), {{targets[sheet].rows, values}}) : values;
  });
  return results;
}

Arrays Filler::ComputeNext(uint32_t count) {
  if (!blocks_) return Picked(by_row_.given, by_row_.held, ComputeRows(given_rows_, count), count);
  // If a stretch is just one row group, its columns need not be copied to form that.
  if (given_rows_ == 0) IncludeNewRows(std::min(count, kMaxStretchRows));
  while (streamed_rows_ < given_rows_ + count) ComputeBlocks();
  Arrays values = PopRows(by_row_.ready, count);
  std::ranges::move(PopRows(in_stream_.ready, count), std::back_inserter(values));
  return values;
}

Arrays Filler::Next(uint32_t count) {
  if (definitions_.empty()) return {};
  Arrays values;
  try {
    if (is_right_) values = ComputeNext(count);
  } catch (const CorruptTableError&) {
    is_right_ = false;
  }
  if (!is_right_) values = Given(fields(), std::span(sorted_.order).subspan(given_rows_, count));
  RowIndices lasts;
  for (auto end = std::ranges::upper_bound(sorted_.entity_ends, given_rows_);
       end != sorted_.entity_ends.end() && *end <= given_rows_ + count; ++end)
    lasts.push_back(*end - 1 - given_rows_);
  if (!lasts.empty()) newest_.push_back(TakeRows(values, lasts));
  given_rows_ += count;
  return values;
}

void Filler::FillAll(Arrays& columns) {
  // The columns have their inputs already.
  std::erase_if(by_row_.given, [&](const Field& field) { return !IsComputed(field); });
  Arrays values = Next(static_cast<uint32_t>(sorted_.order.size()));
  RowIndices places(sorted_.order.size());
  for (uint32_t i = 0; i < places.size(); ++i) places[sorted_.order[i]] = i;
  const Fields given = fields();
  ParallelFor(values.size(), [&](size_t i) {
    const ArrayPtr sorted = std::move(values[i]);
    columns[PlaceOf(given[i])] = is_in_order_ ? sorted : TakeRows(sorted, places);
  });
}

void Filler::FillNewest(Arrays& columns) {
  if (newest_.empty()) return;
  const Arrays values = ConcatenateColumns(std::move(newest_));
  const Fields given = fields();
  for (size_t i = 0; i < values.size(); ++i) columns[PlaceOf(given[i])] = values[i];
}

}  // namespace intarsia
