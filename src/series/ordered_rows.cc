#include "series/ordered_rows.h"

#include <arrow/array.h>

#include <algorithm>
#include <ranges>

#include "base/parallel.h"

namespace intarsia {
namespace {

bool IsInOrder(const OrderedRows& rows) {
  for (int64_t run = 0; run < rows.keys->length(); ++run) {
    if ((run > 0 && rows.keys->GetView(run - 1) >= rows.keys->GetView(run)) ||
        !rows.moments.Ascend(rows.entities.begin(run), rows.entities.ends[run]))
      return false;
  }
  return true;
}

class SliceMerger {
 public:
  explicit SliceMerger(const std::vector<OrderedSlice>& slices) : slices_(slices) {
    for (uint32_t source = 0; source < slices.size(); ++source) {
      const auto& [rows, begin, end] = slices[source];
      const auto first = static_cast<uint32_t>(rows->RunOf(begin));
      uint32_t run = first;
      for (uint32_t row = begin; row < end; row = rows->entities.ends[run++]) {
        runs_.push_back({source, row, std::min(end, rows->entities.ends[run])});
        first_times_.push_back(rows->moments[row].index);
      }
      run_numbers_.push_back({source, first, run});
    }
  }

  OrderedRows Merge(const KeyShape& shape, bool keeps_ranks) {
    const ArrayPtr keys =
        Join(run_numbers_, [](const OrderedRows& rows) { return rows.keys.get(); });
    const KeyOrder order = OrderByKey(static_cast<const arrow::LargeBinaryArray&>(*keys),
                                      Moments(ArrayOf(std::move(first_times_)), nullptr));
    OrderedRows merged;
    RowIndices first_runs;
    for (size_t entity = 0; entity < order.ends.size(); ++entity) {
      first_runs.push_back(order.rows[order.begin(entity)]);
      AddEntity(std::span(order.rows).first(order.ends[entity]).subspan(order.begin(entity)));
      merged.entities.ends.push_back(row_count_);
    }
    merged.keys = std::static_pointer_cast<arrow::LargeBinaryArray>(TakeRows(keys, first_runs));
    for (size_t i = 0; i < shape.entities.size(); ++i)
      merged.entities.columns.push_back(EntityColumn(i, first_runs));
    merged.columns.resize(slices_[0].rows->columns.size());
    ParallelFor(merged.columns.size(), [&](size_t i) {
      merged.columns[i] =
          Join(pieces_, [&](const OrderedRows& rows) { return rows.columns[i].get(); });
    });
    merged.moments = shape.MomentsOf(merged.columns, row_count_);
    if (keeps_ranks) merged.ranks = Ranks();
    return merged;
  }

 private:
  ArrayPtr Join(const std::vector<Piece>& pieces, const auto& array_of) const {
    std::vector<const arrow::Array*> sources;
    for (const OrderedSlice& slice : slices_) sources.push_back(array_of(*slice.rows));
    return JoinPieces(sources, pieces);
  }

  ArrayPtr EntityColumn(size_t column, const RowIndices& runs) const {
    std::vector<Piece> pieces;
    for (const uint32_t run : runs) {
      const uint32_t source = runs_[run].source;
      const auto own = static_cast<uint32_t>(slices_[source].rows->RunOf(runs_[run].begin));
      AddPiece(pieces, {source, own, own + 1});
    }
    return Join(pieces,
                [&](const OrderedRows& rows) { return rows.entities.columns[column].get(); });
  }

  const Moments& MomentsOf(const Piece& piece) const { return slices_[piece.source].rows->moments; }

  int64_t RankAt(uint32_t source, uint32_t row) const {
    const OrderedRows& rows = *slices_[source].rows;
    return rows.ranks ? ValuesOf<int64_t>(*rows.ranks)[row] : rows.rank;
  }

  ArrayPtr Ranks() const {
    std::vector<int64_t> ranks;
    ranks.reserve(row_count_);
    for (const auto [source, begin, end] : pieces_) {
      for (uint32_t row = begin; row < end; ++row) ranks.push_back(RankAt(source, row));
    }
    return ArrayOf(std::move(ranks));
  }

  void Add(Piece piece) {
    AddPiece(pieces_, piece);
    row_count_ += piece.end - piece.begin;
  }

  // The runs are in the order of their first times.
  void AddEntity(std::span<const uint32_t> runs) {
    while (!runs.empty()) {
      size_t count = 0;
      for (int64_t newest = INT64_MIN; count < runs.size(); ++count) {
        const Piece& run = runs_[runs[count]];
        if (count > 0 && MomentsOf(run)[run.begin].index > newest) break;
        newest = std::max(newest, MomentsOf(run)[run.end - 1].index);
      }
      count == 1 ? Add(runs_[runs[0]]) : Interleave(runs.first(count));
      runs = runs.subspan(count);
    }
  }

  void Interleave(std::span<const uint32_t> runs) {
    const auto comes_later = [&](const Piece& a, const Piece& b) {
      const auto order = MomentsOf(a)[a.begin] <=> MomentsOf(b)[b.begin];
      if (std::is_neq(order)) return std::is_gt(order);
      return std::pair(RankAt(a.source, a.begin), a.source) >
             std::pair(RankAt(b.source, b.begin), b.source);
    };
    heap_.clear();
    for (const uint32_t run : runs) heap_.push_back(runs_[run]);
    std::ranges::make_heap(heap_, comes_later);
    while (heap_.size() > 1) {
      std::ranges::pop_heap(heap_, comes_later);
      Piece& first = heap_.back();
      const Piece& next = heap_.front();
      const uint32_t end =
          MomentsOf(first).FirstFrom(MomentsOf(next)[next.begin], first.begin + 1, first.end);
      Add({first.source, std::exchange(first.begin, end), end});
      if (first.begin == first.end) {
        heap_.pop_back();
      } else {
        std::ranges::push_heap(heap_, comes_later);
      }
    }
    Add(heap_[0]);
  }

  const std::vector<OrderedSlice>& slices_;
  std::vector<Piece> runs_;  // Each entity's rows in each slice.
  std::vector<int64_t> first_times_;
  std::vector<Piece> run_numbers_;  // Of each slice, among those of its rows.
  std::vector<Piece> heap_;
  std::vector<Piece> pieces_;
  uint32_t row_count_ = 0;
};

}  // namespace

int64_t OrderedRows::size_bytes() const {
  constexpr int64_t kArrayBytes = 256;
  return SizeInBytes(columns) + SizeInBytes(entities.columns) + SizeInBytes(*keys) +
         (4 * keys->length()) + (ranks ? SizeInBytes(*ranks) : 0) +
         (kArrayBytes * (std::ssize(columns) + 2));
}

size_t OrderedRows::RunOf(uint32_t row) const {
  return std::ranges::upper_bound(entities.ends, row) - entities.ends.begin();
}

KeyPlace OrderedRows::PlaceOf(uint32_t row) const {
  return {keys->GetString(static_cast<int64_t>(RunOf(row))), moments[row]};
}

uint32_t OrderedRows::CountBefore(const KeyPlace& place) const {
  const int64_t run =
      *std::ranges::partition_point(std::views::iota(int64_t{0}, keys->length()),
                                    [&](int64_t i) { return keys->GetView(i) < place.entity; });
  if (run == keys->length() || keys->GetView(run) != place.entity) return entities.begin(run);
  return moments.FirstFrom(place.moment, entities.begin(run), entities.ends[run]);
}

OrderedRows PutInOrder(const KeyShape& shape, Runs entities, Arrays columns, int64_t rank) {
  OrderedRows rows{std::move(entities), nullptr, std::move(columns), {}, rank};
  rows.keys = shape.Encode(rows.entities);
  rows.moments = shape.MomentsOf(rows.columns, rows.size());
  if (IsInOrder(rows)) return rows;

  KeyOrder order = OrderByKey(*rows.keys, rows.moments, &rows.entities.ends);
  RowIndices runs;
  for (const uint32_t end : order.ends)
    runs.push_back(static_cast<uint32_t>(rows.RunOf(order.rows[end - 1])));
  rows.entities = {TakeRows(rows.entities.columns, runs), std::move(order.ends)};
  ParallelFor(rows.columns.size(),
              [&](size_t i) { rows.columns[i] = TakeRows(rows.columns[i], order.rows); });
  rows.keys = shape.Encode(rows.entities);
  rows.moments = shape.MomentsOf(rows.columns, rows.size());
  return rows;
}

OrderedRows MergeSlices(const KeyShape& shape, const std::vector<OrderedSlice>& slices,
                        bool keeps_ranks) {
  return SliceMerger(slices).Merge(shape, keeps_ranks);
}

}  // namespace intarsia
