#include "derive/repaired_cells.h"

#include <algorithm>
#include <numeric>

#include "derive/affected.h"

namespace intarsia {

ArrayPtr RepairedCells::AddUnit(const FileVersion& version, size_t group, int64_t rows) {
  std::unique_lock lock(mutex_);
  const int64_t first = std::ssize(units_) << 32;
  units_.push_back({version, group, rows});
  lock.unlock();
  std::vector<int64_t> places(rows);
  std::iota(places.begin(), places.end(), first);
  return ArrayOf(std::move(places));
}

void RepairedCells::Add(const arrow::Array& places, const Arrays& values,
                        const std::vector<RowIndices>& differing) {
  struct Share {
    RowIndices picks;
    RowIndices rows;
    std::set<size_t> columns;
  };
  const auto place = ValuesOf<int64_t>(places);
  std::map<int64_t, Share> shares;
  auto last = shares.end();
  Flags is_taken(place.size());
  for (size_t column = 0; column < differing.size(); ++column) {
    last = shares.end();
    for (const uint32_t row : differing[column]) {
      is_taken[row] = 1;
      if (last != shares.end() && last->first == place[row] >> 32) continue;
      last = shares.try_emplace(place[row] >> 32).first;
      last->second.columns.insert(column);
    }
  }
  for (const uint32_t row : FlaggedRows(is_taken)) {
    if (last == shares.end() || last->first != place[row] >> 32)
      last = shares.find(place[row] >> 32);
    last->second.picks.push_back(row);
    last->second.rows.push_back(static_cast<uint32_t>(place[row]));
  }
  for (auto& [number, share] : shares) {
    Arrays batch = share.picks.size() == place.size() ? values : TakeRows(values, share.picks);
    batch.push_back(ArrayOf(std::move(share.rows)));
    const size_t kept = batches_.Add(std::move(batch));
    const std::scoped_lock lock(mutex_);
    units_[number].batches.push_back(kept);
    units_[number].columns.merge(share.columns);
  }
}

CellEdits RepairedCells::Take(const Unit& unit, const std::set<size_t>& columns) const {
  std::vector<Arrays> batches;
  for (const size_t batch : unit.batches) batches.push_back(batches_.Read(batch));
  std::ranges::sort(batches, {},
                    [](const Arrays& batch) { return ValuesOf<uint32_t>(*batch.back())[0]; });
  CellEdits cells;
  for (Arrays& batch : batches) {
    std::ranges::copy(ValuesOf<uint32_t>(*batch.back()), std::back_inserter(cells.rows));
    Arrays wanted;
    for (const size_t column : columns) wanted.push_back(batch[column]);
    batch = std::move(wanted);
  }
  cells.values = ConcatenateColumns(std::move(batches));
  if (std::ranges::is_sorted(cells.rows)) return cells;

  RowIndices order(unit.rows, kNoRow);
  for (uint32_t i = 0; i < cells.rows.size(); ++i) order[cells.rows[i]] = i;
  std::erase(order, kNoRow);
  CellEdits sorted{{}, TakeRows(cells.values, order)};
  for (const uint32_t i : order) sorted.rows.push_back(cells.rows[i]);
  return sorted;
}

std::vector<RepairedCells::File> RepairedCells::Files() const {
  std::map<std::string, std::map<size_t, const Unit*>> by_file;
  for (const Unit& unit : units_) {
    if (!unit.batches.empty()) by_file[unit.version.data->path][unit.group] = &unit;
  }
  std::vector<File> files;
  for (const auto& [path, groups] : by_file) {
    std::set<size_t> columns;
    for (const auto& [group, unit] : groups)
      columns.insert(unit->columns.begin(), unit->columns.end());
    File& file = files.emplace_back(File{groups.begin()->second->version});
    for (const size_t column : columns) file.assigned.push_back(columns_[column]);
    file.cells = [this, units = groups, columns](size_t group) {
      return units.contains(group) ? std::optional(Take(*units.at(group), columns)) : std::nullopt;
    };
  }
  return files;
}

}  // namespace intarsia
