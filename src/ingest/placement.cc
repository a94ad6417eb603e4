#include "ingest/placement.h"

#include "base/array_edits.h"
#include "base/status.h"
#include "commit/index_bounds.h"
#include "edit/row_age.h"
#include "iceberg/arrow_types.h"
#include "patch/patch_set.h"

namespace intarsia {
namespace {

// The stored rows of one row group whose buckets the flush has too.
struct GroupMeeting {
  RowIndices merged;   // They have a winner's very key, and keep the fields that it leaves out.
  RowIndices winners;  // In step with `merged`.
  RowIndices deleted;
};

using FileMeeting = std::map<size_t, GroupMeeting>;

RowIndices Sorted(RowIndices rows) {
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

// Most rows are newer than any that is stored, and need no join.
RowIndices WinnersThatMayBeTaken(const Arrivals& arrivals, const TableState& base) {
  if (arrivals.key.empty() || arrivals.size() == 0 || !base.current_snapshot()) return {};
  const auto ceiling = base.key() ? IndexCeiling(base) : std::nullopt;
  if (!ceiling) return RowsExcept(arrivals.size());
  const int64_t last = arrivals.buckets ? arrivals.buckets->Around(*ceiling).second : *ceiling;
  const auto index = AsInt64(*arrivals.ColumnOf(base.key()->index()));
  RowIndices winners;
  for (uint32_t winner = 0; winner < index->length(); ++winner) {
    if (index->Value(winner) <= last) winners.push_back(winner);
  }
  return winners;
}

std::vector<FileCells> FindTaken(const Arrivals& arrivals, const TableState& base,
                                 DeleteLoader& deletes) {
  RowIndices winners = WinnersThatMayBeTaken(arrivals, base);
  if (winners.empty()) return {};
  std::optional<Arrays> keys = arrivals.KeysOf(winners);
  keys->push_back(ArrayOf(std::move(winners)));
  const auto candidates = [&](const Predicate& bounds) {
    return PlanFiles(base, base.current_snapshot(), bounds);
  };
  return LocateRows(
             KeyCodec(arrivals.key), [&] { return std::exchange(keys, std::nullopt); }, candidates,
             deletes, {}, arrivals.buckets ? &*arrivals.buckets : nullptr)
      .files;
}

FileMeeting Meet(const Arrivals& arrivals, const FileCells& file, DeleteLoader& deletes) {
  const Field& index = arrivals.key.back();
  std::optional<FileReader> reader;
  if (arrivals.buckets) reader.emplace(file.version, deletes);
  FileMeeting meeting;
  for (const size_t group : file.groups) {
    const CellEdits cells = file.cells(group).value();
    const auto winners = ValuesOf<uint32_t>(*cells.values[0]);
    const RowIndices moved =
        reader ? DifferingRows(*TakeRows(reader->Column(group, index), cells.rows),
                               *TakeRows(arrivals.ColumnOf(index), winners))
               : RowIndices();
    GroupMeeting& rows = meeting[group];
    for (uint32_t i = 0; i < winners.size(); ++i) {
      const bool goes = arrivals.is_whole[winners[i]] || std::ranges::binary_search(moved, i);
      (goes ? rows.deleted : rows.merged).push_back(cells.rows[i]);
      if (!goes) rows.winners.push_back(winners[i]);
    }
  }
  return meeting;
}

FileEdit EditOf(const Arrivals& arrivals, const FileMeeting& meeting, const Fields& assigned,
                const std::vector<size_t>& places, const FileReader& reader) {
  FileEdit edit{.deleted = std::vector<RowIndices>(reader.group_count())};
  bool sets_cells = false;
  for (const auto& [group, rows] : meeting) {
    edit.deleted[group] = rows.deleted;
    sets_cells = sets_cells || (!rows.merged.empty() && !assigned.empty());
  }
  if (!sets_cells) return edit;
  // The winners come last, after the values.
  const CellSource given = [&](size_t group) -> std::optional<CellEdits> {
    const auto rows = meeting.find(group);
    if (rows == meeting.end() || rows->second.merged.empty()) return std::nullopt;
    CellEdits cells{rows->second.merged};
    for (const size_t place : places)
      cells.values.push_back(TakeRows(arrivals.columns[place], rows->second.winners));
    cells.values.push_back(ArrayOf(rows->second.winners));
    return cells;
  };
  edit.cells =
      KeepingStoredValues(given, reader, assigned, [&](const CellEdits& cells, size_t column) {
        const auto winners = ValuesOf<uint32_t>(*cells.values.back());
        RowIndices absent = RowsExcept(std::ssize(winners));
        std::erase_if(absent,
                      [&](uint32_t i) { return !arrivals.IsAbsent(places[column], winners[i]); });
        return absent;
      });
  return edit;
}

RowEdits EditsOf(const Arrivals& arrivals, const TableState& target, FileVersions files,
                 std::vector<FileMeeting> meetings, const RowIndices& merged) {
  const std::vector<int> settable = IdsOf(SettableColumns(arrivals, target));
  RowEdits edits{.files = std::move(files)};
  std::vector<size_t> places;
  for (size_t place = 0; place < arrivals.fields.size(); ++place) {
    const auto gives = [&](uint32_t winner) { return !arrivals.IsAbsent(place, winner); };
    if (std::ranges::none_of(merged, gives) ||
        std::ranges::count(settable, arrivals.fields[place].id) == 0)
      continue;
    places.push_back(place);
    edits.assigned.push_back(arrivals.fields[place]);
  }
  edits.in_file = [&arrivals, meetings = std::move(meetings), assigned = edits.assigned, places](
                      const Task& task, const FileReader& reader) {
    return EditOf(arrivals, meetings[task.number], assigned, places, reader);
  };
  return edits;
}

// The winners that lack a required column, and have no stored row to take it from.
RowIndices Incomplete(const Arrivals& arrivals, const TableState& target,
                      const RowIndices& merged) {
  RowIndices lacking;
  for (const Field& field : target.schema().fields()) {
    if (!field.required || !field.write_default.empty()) continue;
    const size_t place =
        std::ranges::find(arrivals.fields, field.id, &Field::id) - arrivals.fields.begin();
    if (place == arrivals.fields.size()) return RowsExcept(arrivals.size(), merged);
    for (uint32_t winner = 0; winner < arrivals.absent[place].size(); ++winner) {
      if (arrivals.absent[place][winner]) lacking.push_back(winner);
    }
  }
  return Without(Sorted(std::move(lacking)), merged);
}

}  // namespace

Placement Place(const Arrivals& arrivals, const TableStatePtr& base, const TableState& target,
                Duplicates duplicates) {
  DeleteLoader deletes(base);
  const std::vector<FileCells> files = FindTaken(arrivals, *base, deletes);
  Placement placement;
  for (const FileCells& file : files) {
    for (const size_t group : file.groups) {
      const ArrayPtr winners = file.cells(group).value().values[0];
      std::ranges::copy(ValuesOf<uint32_t>(*winners), std::back_inserter(placement.taken));
    }
  }
  placement.taken = Sorted(std::move(placement.taken));
  placement.not_inserted = placement.taken;
  if (duplicates != Duplicates::kLast) return placement;

  std::vector<FileMeeting> meetings;
  RowIndices merged;
  for (const FileCells& file : files) {
    for (const auto& [group, rows] : meetings.emplace_back(Meet(arrivals, file, deletes)))
      std::ranges::copy(rows.winners, std::back_inserter(merged));
  }
  merged = Sorted(std::move(merged));
  placement.incomplete = Incomplete(arrivals, target, merged);
  placement.not_inserted = UnionOf(merged, placement.incomplete);
  // A row that is refused replaces nothing.
  for (size_t i = 0; !placement.incomplete.empty() && i < files.size(); ++i) {
    for (auto& [group, rows] : meetings[i]) {
      const CellEdits cells = files[i].cells(group).value();
      for (size_t row = 0; row < cells.rows.size(); ++row) {
        if (std::ranges::binary_search(placement.incomplete,
                                       ValuesOf<uint32_t>(*cells.values[0])[row]))
          std::erase(rows.deleted, cells.rows[row]);
      }
    }
  }
  placement.edits = EditsOf(arrivals, target, VersionsOf(files), std::move(meetings), merged);
  return placement;
}

Fields SettableColumns(const Arrivals& arrivals, const TableState& target) {
  const Field* stamp = IngestTimeField(target);
  Fields fields = arrivals.fields;
  std::erase_if(fields, [&](const Field& field) {
    return HasField(arrivals.key, field.id) || (stamp != nullptr && stamp->id == field.id);
  });
  return fields;
}

Source SourceOfWinners(const Arrivals& arrivals, const RowIndices& except) {
  Arrays columns = arrivals.columns;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (arrivals.fields[i].write_default.empty()) continue;
    RowIndices absent = RowsExcept(arrivals.size(), except);
    std::erase_if(absent, [&](uint32_t winner) { return !arrivals.IsAbsent(i, winner); });
    const ArrayPtr defaults =
        RepeatDefault(arrivals.fields[i], /*initial=*/false, std::ssize(absent));
    columns[i] = Overlay(columns[i], {{std::move(absent), defaults}});
  }
  if (!except.empty()) columns = TakeRows(columns, RowsExcept(arrivals.size(), except));
  return Unwrap(arrow::RecordBatchReader::Make({arrow::RecordBatch::Make(
      StoredSchema(arrivals.fields), arrivals.size() - std::ssize(except), std::move(columns))}));
}

}  // namespace intarsia
