#include "series/bucket_rows.h"

#include <arrow/array.h>

#include <algorithm>
#include <cmath>

#include "base/array_edits.h"
#include "base/parallel.h"
#include "base/short_bytes.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

Cells Joined(std::vector<Cells> parts) {
  std::vector<Arrays> batches;
  for (Cells& part : parts) {
    Arrays& columns = batches.emplace_back(Arrays{part.keys, part.buckets});
    std::ranges::move(part.entities, std::back_inserter(columns));
    std::ranges::move(part.summaries, std::back_inserter(columns));
  }
  const Arrays all = ConcatenateColumns(std::move(batches));
  const auto summaries = all.end() - std::ssize(parts[0].summaries);
  return {all[0], all[1], {all.begin() + 2, summaries}, {summaries, all.end()}};
}

bool IsSameEntity(const Cells& cells, uint32_t a, uint32_t b) {
  const auto& keys = static_cast<const arrow::LargeBinaryArray&>(*cells.keys);
  return SameBytes(keys.GetView(a), keys.GetView(b));
}

}  // namespace

Cells Cells::Take(const RowIndices& cells) const {
  return {TakeRows(keys, cells), TakeRows(buckets, cells), TakeRows(entities, cells),
          TakeRows(summaries, cells)};
}

// A result rests on its entity's last anchor, and the result of that on the one before.
RowIndices BucketRows::CellsToKeep() const {
  const uint32_t first = entity_ends_.size() > 1 ? entity_ends_.end()[-2] : 0;
  RowIndices kept;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!plan_.aggregates[i].looks_back() && !plan_.Fills(plan_.aggregates[i])) continue;
    RowIndices anchors;
    for (uint32_t cell = settled_; cell > first && anchors.size() < 2; --cell) {
      if (columns_[i].results.is_anchor[cell - 1]) anchors.insert(anchors.begin(), cell - 1);
    }
    kept = UnionOf(kept, anchors);
  }
  RowIndices rest;
  for (uint32_t cell = std::max(settled_, first + 1) - 1; cell < cells_.size(); ++cell)
    rest.push_back(cell);
  return UnionOf(kept, rest);
}

void BucketRows::Add(std::vector<Cells> parts) {
  const bool is_end = parts.empty();
  std::ranges::move(parts, std::back_inserter(waiting_));
  uint32_t waiting = 0;
  for (const Cells& part : waiting_) waiting += part.size();
  // Cells that stay unsettled for long are not gone through again for every few new ones.
  if ((!is_end && waiting < cells_.size() - settled_) || waiting + cells_.size() == 0) return;
  if (cells_.size() > 0) {
    const RowIndices kept = CellsToKeep();
    next_cell_ = std::ranges::lower_bound(kept, settled_) - kept.begin();
    waiting_.insert(waiting_.begin(), cells_.Take(kept));
  }
  cells_ = Joined(std::exchange(waiting_, {}));
  MergeSplitCells();
  buckets_ = ValuesOf<CellBucket>(*cells_.buckets);
  entity_ = 0;
  entity_ends_.clear();
  for (uint32_t end = 1; end <= cells_.size(); ++end) {
    if (end == cells_.size() || !IsSameEntity(cells_, end - 1, end)) entity_ends_.push_back(end);
  }
  columns_.resize(plan_.aggregates.size());
  ParallelFor(columns_.size(), [&](size_t i) { columns_[i] = ColumnOf(i); });
  Arrays repeated = cells_.entities;
  for (const Column& column : columns_) repeated.push_back(column.results.values);
  batch_rows_ = RepeatedRowsPerBatch(repeated);
  settled_ = is_end ? cells_.size() : CountSettled();
}

void BucketRows::MergeSplitCells() {
  const auto buckets = ValuesOf<CellBucket>(*cells_.buckets);
  RowIndices ends;
  for (uint32_t end = 1; end <= cells_.size(); ++end) {
    if (end == cells_.size() || buckets[end - 1].first != buckets[end].first ||
        !IsSameEntity(cells_, end - 1, end))
      ends.push_back(end);
  }
  if (ends.size() == cells_.size()) return;
  Arrays summaries = std::exchange(cells_.summaries, {});
  RowIndices lasts = ends;
  for (uint32_t& last : lasts) --last;
  ParallelFor(summaries.size() + 1, [&](size_t i) {
    if (i == 0) {
      cells_ = cells_.Take(lasts);
    } else {
      summaries[i - 1] = MergeSummaries(plan_.aggregates[i - 1], summaries[i - 1], ends);
    }
  });
  cells_.summaries = std::move(summaries);
}

BucketRows::Column BucketRows::ColumnOf(size_t aggregate) const {
  Column column{
      ResultsOf(plan_.aggregates[aggregate], cells_.summaries[aggregate], buckets_, entity_ends_)};
  if (!plan_.Fills(plan_.aggregates[aggregate])) return column;
  ArrayPtr& values = column.results.values;
  if (plan_.fill == Fill::kLinear) values = AsDoubles(values);
  column.valued_before = column.valued_after = RowIndices(cells_.size());
  const auto is_valued = [&](uint32_t cell) {
    return values->IsValid(cell) && (buckets_[cell].is_in_range != 0 ||
                                     std::ranges::binary_search(column.results.hold_briefly, cell));
  };
  for (uint32_t begin = 0; const uint32_t end : entity_ends_) {
    for (uint32_t cell = begin, found = kNoRow; cell < end; ++cell)
      column.valued_before[cell] = found = is_valued(cell) ? cell : found;
    for (uint32_t cell = end, found = kNoRow; cell-- > begin;)
      column.valued_after[cell] = found = is_valued(cell) ? cell : found;
    begin = end;
  }
  return column;
}

// The last cell may get more rows. After an entity's last anchor, a value holds, or is
// interpolated, only if another anchor is still to come.
uint32_t BucketRows::CountSettled() const {
  const uint32_t first = entity_ends_.size() > 1 ? entity_ends_.end()[-2] : 0;
  uint32_t settled = cells_.size() - 1;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Aggregate& aggregate = plan_.aggregates[i];
    if (aggregate.function != Reduction::kTimeWeightedMean &&
        !(plan_.Fills(aggregate) && plan_.fill == Fill::kLinear))
      continue;
    uint32_t end = cells_.size() - 1;
    while (end > first && !columns_[i].results.is_anchor[end - 1]) --end;
    if (end > first) settled = std::min(settled, end);
  }
  return std::max(settled, next_cell_);
}

bool BucketRows::AddGaps(Int128 until, Place place, std::vector<Place>& places) {
  if (!plan_.fill) return true;
  if (!next_bucket_) next_bucket_ = plan_.first_bucket ? *plan_.first_bucket : until;
  for (; *next_bucket_ < until; ++*next_bucket_) {
    if (places.size() >= batch_rows_) return false;
    place.start = plan_.buckets.StartOf(*next_bucket_);
    places.push_back(place);
  }
  return true;
}

std::vector<BucketRows::Place> BucketRows::NextPlaces() {
  std::vector<Place> places;
  for (; next_cell_ < settled_ && places.size() < batch_rows_; ++next_cell_) {
    const uint32_t cell = next_cell_;
    const CellBucket& bucket = buckets_[cell];
    const uint32_t before =
        cell > (entity_ == 0 ? 0 : entity_ends_[entity_ - 1]) ? cell - 1 : kNoRow;
    const bool is_last = cell + 1 == entity_ends_[entity_];
    // A cell that is not in the range and reaches the highest index lies after it.
    const bool is_after_range = bucket.is_in_range == 0 && bucket.last == INT64_MAX;
    if (bucket.is_in_range != 0 && !is_past_cell_) {
      if (!AddGaps(bucket.number, {before, cell}, places)) break;
      places.push_back({cell, cell, bucket.start});
      next_bucket_ = Int128{bucket.number} + 1;
    }
    if (!is_last) continue;
    is_past_cell_ = true;
    if (plan_.last_bucket &&
        !AddGaps(Int128{*plan_.last_bucket} + 1,
                 is_after_range ? Place{before, cell} : Place{cell, kNoRow}, places))
      break;
    is_past_cell_ = false;
    next_bucket_.reset();
    ++entity_;
  }
  return places;
}

ArrayPtr BucketRows::Interpolated(const Column& column, const ArrayPtr& own,
                                  const std::vector<Place>& places) const {
  const auto values = ValuesOf<double>(*column.results.values);
  RowIndices rows;
  std::vector<double> between;
  for (const uint32_t row : NullRows(*own)) {
    const auto [before, after, start] = places[row];
    const uint32_t from = before == kNoRow ? kNoRow : column.valued_before[before];
    const uint32_t to = after == kNoRow ? kNoRow : column.valued_after[after];
    if (from == kNoRow || to == kNoRow) continue;
    const auto since = [&](int64_t time) {
      return static_cast<double>(Int128{time} - buckets_[from].start);
    };
    rows.push_back(row);
    between.push_back(
        std::lerp(values[from], values[to], since(start) / since(buckets_[to].start)));
  }
  return Overlay(own, {{std::move(rows), ArrayOf(std::move(between))}});
}

ArrayPtr BucketRows::ValuesAt(size_t aggregate, const std::vector<Place>& places) const {
  const Column& column = columns_[aggregate];
  const CellResults& results = column.results;
  const auto holds_at = [&](const Place& gap) {
    return results.values_after && gap.before != kNoRow &&
           results.values_after->IsValid(gap.before) &&
           (gap.start == buckets_[gap.before].start ||
            !std::ranges::binary_search(results.hold_briefly, gap.before));
  };
  const bool is_count = plan_.aggregates[aggregate].function == Reduction::kCount;
  const bool fills = plan_.Fills(plan_.aggregates[aggregate]);
  RowIndices picks(places.size());
  RowIndices held_rows;
  RowIndices held_picks;
  for (uint32_t row = 0; row < places.size(); ++row) {
    const auto [before, after, start] = places[row];
    picks[row] = before == after ? before : kNoRow;
    if (before != after && (is_count || holds_at(places[row]))) {
      held_rows.push_back(row);
      held_picks.push_back(before);
    } else if (fills && plan_.fill == Fill::kPrevious && before != kNoRow) {
      picks[row] = column.valued_before[before];
    }
  }
  ArrayPtr own = TakeOrNull(results.values, picks);
  if (!held_rows.empty()) {
    const ArrayPtr held = is_count ? ArrayOf(std::vector<int64_t>(held_rows.size()))
                                   : TakeRows(results.values_after, held_picks);
    own = Overlay(own, {{std::move(held_rows), held}});
  }
  return fills && plan_.fill == Fill::kLinear ? Interpolated(column, own, places) : own;
}

RowStream::Rows BucketRows::Next() {
  const std::vector<Place> places = NextPlaces();
  if (places.empty()) return {};
  RowIndices cells;
  std::vector<int64_t> starts;
  for (const Place& place : places) {
    cells.push_back(std::min(place.before, place.after));
    starts.push_back(place.start);
  }
  const size_t entities = cells_.entities.size();
  RowStream::Rows rows{Arrays(entities + 1 + columns_.size()), std::ssize(places)};
  rows.columns[entities] = IntegersAs(std::move(starts), StoredType(plan_.index_type));
  ParallelFor(rows.columns.size(), [&](size_t i) {
    if (i < entities) rows.columns[i] = TakeRows(cells_.entities[i], cells);
    if (i > entities) rows.columns[i] = ValuesAt(i - entities - 1, places);
  });
  return rows;
}

}  // namespace intarsia
