#include "keys/matches.h"

namespace intarsia {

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
  const auto rows = ValuesOf<uint32_t>(*columns.back());
  return CellEdits{{rows.begin(), rows.end()}, {columns.begin(), columns.end() - 1}};
}

}  // namespace intarsia
