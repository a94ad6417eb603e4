#include "keys/matches.h"
#include <algorithm>

namespace intarsia {

CellEdits CellEdits::Only(const RowIndices& some) const {
  RowIndices picks;
  for (uint32_t i = 0; i < rows.size() && picks.size() < some.size(); ++i) {
    if (rows[i] == some[picks.size()]) picks.push_back(i);
  }
  return {some, TakeRows(values, picks)};
}

void Matches::Add(int64_t unit, RowIndices rows, const Arrays& source, RowIndices source_rows) {
  if (spill_) {
    Arrays columns = TakeRows(source, source_rows);
    columns.push_back(ArrayOf(std::move(rows)));
    spill_->Add(unit, columns);
    const std::scoped_lock lock(mutex_);
    pieces_.try_emplace(unit);
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (source_.empty()) source_ = source;
  pieces_[unit] = {std::move(rows), std::move(source_rows)};
}

std::vector<int64_t> Matches::Units() const {
  std::vector<int64_t> units;
  for (const auto& [unit, piece] : pieces_) units.push_back(unit);
  return units;
}

std::optional<CellEdits> Matches::Take(int64_t unit) const {
  const auto found = pieces_.find(unit);
  if (found == pieces_.end()) return std::nullopt;
  if (!spill_) return CellEdits{found->second.rows, TakeRows(source_, found->second.source_rows)};
  std::vector<Arrays> batches;
  for (size_t i = 0; i < spill_->BatchCount(unit); ++i) batches.push_back(spill_->Read(unit, i));
  Arrays columns = ConcatenateColumns(std::move(batches));
  const auto arrived = ValuesOf<uint32_t>(*columns.back());
  RowIndices order = RowsExcept(std::ssize(arrived));
  std::ranges::sort(order, {}, [&](uint32_t i) { return arrived[i]; });
  CellEdits cells{{}, TakeRows(Arrays(columns.begin(), columns.end() - 1), order)};
  for (const uint32_t i : order) cells.rows.push_back(arrived[i]);
  return cells;
}

}  // namespace intarsia
