#include "derive/filler.h"

#include <algorithm>

#include "base/parallel.h"
#include "derive/recompute.h"
#include "iceberg/arrow_types.h"

namespace intarsia {

Filler::Filler(TableStatePtr state, Definitions definitions, const Draft& draft, FunctionCall call,
               Arrays columns, const SortedKeys& sorted)
    : state_(std::move(state)),
      definitions_(std::move(definitions)),
      call_(std::move(call)),
      columns_(std::move(columns)),
      sorted_(sorted),
      deletes_(state_) {
  std::erase_if(definitions_, [](const Definition& one) { return one.problem != nullptr; });
  const auto has_windows = [](const Definition& one) { return one.term && one.term->has_windows; };
  if (std::ranges::any_of(definitions_, has_windows)) read_ = shape_.emplace(*state_->key()).moment;
  for (const Definition& definition : definitions_) {
    fields_.push_back(definition.column);
    for (const Field& input : definition.inputs) {
      if (!HasField(read_, input.id)) read_.push_back(input);
    }
  }
  try {
    if (shape_) OpenStream(draft);
  } catch (const CorruptTableError&) {
    is_right_ = false;  // The base may have expired. If not, the commit meets this again.
  }
}

bool Filler::needs_callers_thread() const {
  return std::ranges::any_of(definitions_, &Definition::is_function);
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
      .columns = {read_.begin() + std::ssize(shape_->moment), read_.end()},
      .filter = std::make_shared<BoundFilter>(std::nullopt, state_->schema()),
      .region = &*region_,
      .annotate = [](const FileReader& reader, size_t group) {
        return Arrays{ArrayOf(Flags(reader.group(group).rows))};
      }};
  blocks_.emplace(draft.Plan(region_->Bounds()), deletes_, reading, std::move(back));
  IncludeNewRows();
}

// In stretches, each of which is gathered when the stream reaches it.
void Filler::IncludeNewRows() {
  constexpr uint32_t kStretchRows = 1 << 17;
  const auto stretch = [this](uint32_t begin, uint32_t end) {
    Arrays values = Given(read_, std::span(sorted_.order).first(end).subspan(begin));
    values.push_back(ArrayOf(Flags(end - begin, 1)));
    return PutInOrder(*shape_, entities_.Slice(begin, end), std::move(values), INT64_MAX);
  };
  for (uint32_t begin = 0; begin < entities_.rows(); begin += kStretchRows) {
    const uint32_t end = std::min(entities_.rows(), begin + kStretchRows);
    const OrderedRows first = stretch(begin, begin + 1);
    blocks_->Include(first.PlaceOf(0), SizeInBytes(first.columns) * (end - begin),
                     [=] { return stretch(begin, end); });
  }
}

void Filler::ComputeRows(uint32_t count) {
  const auto rows = std::span(sorted_.order).subspan(computed_rows_, count);
  const Fields key = state_->KeyColumns();
  Arrays columns = Given(read_, rows);
  const auto describe = [&](uint32_t row) {
    return DescribeKey(key, Given(key, rows.subspan(row, 1)), 0);
  };
  Compute({{columns, nullptr, 0, describe}}, {{0, count}});
}

void Filler::ComputeBlocks() {
  std::vector<Block>& blocks = blocks_->Next();
  if (blocks.empty()) throw Error("The ordered stream lost rows that were to be written.");
  std::vector<Sheet> sheets;
  std::vector<Targets> targets;
  for (Block& block : blocks) {
    const auto is_new = ValuesOf<uint8_t>(*block.rows.columns.back());
    RowIndices rows = FlaggedRows({is_new.begin(), is_new.end()}, block.first_new);
    if (rows.empty()) continue;
    targets.push_back({.rows = std::move(rows)});
    sheets.push_back({block.rows.columns, &block.rows, block.first_new,
                      [&](uint32_t row) { return DescribeRow(*shape_, block.rows, row); }});
  }
  Compute(sheets, targets);
}

void Filler::Compute(const std::vector<Sheet>& sheets, const std::vector<Targets>& targets) {
  std::vector<const Definition*> definitions;
  for (const Definition& definition : definitions_) definitions.push_back(&definition);
  std::vector results(sheets.size(), Arrays(definitions.size()));
  ForEachByDepth(definitions, sheets.size(), [&](size_t sheet, size_t i) {
    const auto column_of = [&](int id) -> ArrayPtr& {
      return sheets[sheet].columns[std::ranges::find(read_, id, &Field::id) - read_.begin()];
    };
    const ArrayPtr& values = results[sheet][i] =
        ComputeCells(*definitions[i], sheets[sheet], column_of, targets[sheet], call_);
    if (!HasField(read_, fields_[i].id)) return;
    ArrayPtr& column = column_of(fields_[i].id);
    column = blocks_ ? Overlay(std::move(column), {{targets[sheet].rows, values}}) : values;
  });
  for (const Targets& some : targets) computed_rows_ += some.size();
  std::ranges::move(results, std::back_inserter(ready_));
}

Arrays Filler::TakeReady(uint32_t count) {
  std::vector<Arrays> parts;
  for (int64_t missing = count; missing > 0;) {
    const int64_t held = ready_.front()[0]->length();
    const int64_t taken = std::min(held, missing);
    parts.push_back(SliceRows(ready_.front(), 0, taken));
    ready_.front() = SliceRows(ready_.front(), taken, held - taken);
    if (taken == held) ready_.pop_front();
    missing -= taken;
  }
  return ConcatenateColumns(std::move(parts));
}

Arrays Filler::Next(uint32_t count) {
  if (fields_.empty()) return {};
  try {
    while (is_right_ && computed_rows_ < given_rows_ + count)
      blocks_ ? ComputeBlocks() : ComputeRows(count);
  } catch (const CorruptTableError&) {
    is_right_ = false;
  }
  Arrays values =
      is_right_ ? TakeReady(count) : Given(fields_, std::span(sorted_.order).first(count));
  RowIndices lasts;
  for (auto end = std::ranges::upper_bound(sorted_.entity_ends, given_rows_);
       end != sorted_.entity_ends.end() && *end <= given_rows_ + count; ++end)
    lasts.push_back(*end - 1 - given_rows_);
  if (!lasts.empty()) newest_.push_back(TakeRows(values, lasts));
  given_rows_ += count;
  return values;
}

void Filler::FillAll(Arrays& columns) {
  Arrays values = Next(static_cast<uint32_t>(sorted_.order.size()));
  const bool is_in_order = std::ranges::is_sorted(sorted_.order);
  RowIndices places(sorted_.order.size());
  for (uint32_t i = 0; i < places.size(); ++i) places[sorted_.order[i]] = i;
  ParallelFor(values.size(), [&](size_t i) {
    const ArrayPtr sorted = std::move(values[i]);
    columns[PlaceOf(fields_[i])] = is_in_order ? sorted : TakeRows(sorted, places);
  });
}

void Filler::FillNewest(Arrays& columns) {
  if (newest_.empty()) return;
  const Arrays values = ConcatenateColumns(std::move(newest_));
  for (size_t i = 0; i < values.size(); ++i) columns[PlaceOf(fields_[i])] = values[i];
}

}  // namespace intarsia
