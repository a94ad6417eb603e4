#include "keys/matches.h"
#include <algorithm>
#include "base/settings.h"

namespace intarsia {
namespace {

// As large as the row groups that we write.
int64_t PieceBytes() { return std::max<int64_t>(MemoryLimit() / 16, 16 << 20); }

}  // namespace

CellEdits CellEdits::Only(const RowIndices& some) const {
  RowIndices picks;
  for (uint32_t i = 0; i < rows.size() && picks.size() < some.size(); ++i) {
    if (rows[i] == some[picks.size()]) picks.push_back(i);
  }
  return {some, TakeRows(values, picks)};
}

Matches::Matches(bool spill, int64_t row_bytes)
    : piece_rows_(std::max<int64_t>(1, PieceBytes() / std::max<int64_t>(1, row_bytes))),
      spill_(spill ? std::make_unique<Spill>() : nullptr) {}

void Matches::Add(int64_t unit, RowIndices rows, const Arrays& source, RowIndices source_rows) {
  // From the back, so that the usual single piece is not copied.
  while (rows.front() / piece_rows_ != rows.back() / piece_rows_) {
    const auto cut =
        std::ranges::lower_bound(rows, rows.back() / piece_rows_ * piece_rows_) - rows.begin();
    AddPiece(unit, {rows.begin() + cut, rows.end()}, source,
             {source_rows.begin() + cut, source_rows.end()});
    rows.resize(cut);
    source_rows.resize(cut);
  }
  AddPiece(unit, std::move(rows), source, std::move(source_rows));
}

void Matches::AddPiece(int64_t unit, RowIndices rows, const Arrays& source,
                       RowIndices source_rows) {
  std::unique_lock lock(mutex_);
  units_[unit].rows += std::ssize(rows);
  Piece& piece = units_[unit]
                     .pieces.try_emplace(rows[0] / piece_rows_ * piece_rows_, Piece{buckets_++})
                     .first->second;
  if (!spill_) {
    if (source_.empty()) source_ = source;
    piece = {piece.bucket, std::move(rows), std::move(source_rows)};
    return;
  }
  lock.unlock();
  Store({piece.bucket, std::move(rows), std::move(source_rows)}, source);
}

void Matches::Store(Piece piece, const Arrays& source) {
  Arrays columns = TakeRows(source, piece.source_rows);
  columns.push_back(ArrayOf(std::move(piece.rows)));
  spill_->Add(piece.bucket, columns);
}

void Matches::MoveToScratch() {
  if (source_.empty()) return;
  spill_ = std::make_unique<Spill>();
  for (auto& [number, unit] : units_) {
    for (auto& [first_row, piece] : unit.pieces)
      Store(std::exchange(piece, {piece.bucket}), source_);
  }
  source_.clear();
}

std::vector<int64_t> Matches::Units() const {
  std::vector<int64_t> units;
  for (const auto& [number, unit] : units_) units.push_back(number);
  return units;
}

bool Matches::IsLarge(int64_t unit) const { return units_.at(unit).rows > 2 * piece_rows_; }

CellEdits Matches::Read(int64_t first_row, const Piece& piece) const {
  if (!spill_) return {piece.rows, TakeRows(source_, piece.source_rows)};
  std::vector<Arrays> batches;
  for (size_t i = 0; i < spill_->BatchCount(piece.bucket); ++i)
    batches.push_back(spill_->Read(piece.bucket, i));
  Arrays columns = ConcatenateColumns(std::move(batches));

  // No row occurs twice, so putting each in its place sorts them.
  constexpr uint32_t kNone = UINT32_MAX;
  const auto arrived = ValuesOf<uint32_t>(*columns.back());
  RowIndices order(std::ranges::max(arrived) - first_row + 1, kNone);
  for (uint32_t i = 0; i < arrived.size(); ++i) order[arrived[i] - first_row] = i;
  std::erase(order, kNone);
  RowIndices rows(order.size());
  std::ranges::transform(order, rows.begin(), [&](uint32_t i) { return arrived[i]; });
  columns.pop_back();
  return {std::move(rows), TakeRows(columns, order)};
}

std::optional<CellEdits> Matches::TakePiece(int64_t unit, int64_t first_row) const {
  const auto found = units_.find(unit);
  if (found == units_.end() || !found->second.pieces.contains(first_row)) return std::nullopt;
  return Read(first_row, found->second.pieces.at(first_row));
}

std::optional<CellEdits> Matches::Take(int64_t unit) const {
  const auto found = units_.find(unit);
  if (found == units_.end()) return std::nullopt;
  RowIndices rows;
  std::vector<Arrays> values;
  for (const auto& [first_row, piece] : found->second.pieces) {
    CellEdits cells = Read(first_row, piece);
    rows.insert(rows.end(), cells.rows.begin(), cells.rows.end());
    values.push_back(std::move(cells.values));
  }
  return CellEdits{std::move(rows), ConcatenateColumns(std::move(values))};
}

}  // namespace intarsia
