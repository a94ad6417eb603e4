#include "edit/trace.h"

#include "base/array_edits.h"
#include "edit/follow.h"
#include "scan/file_pairs.h"

namespace intarsia {
namespace {

CellSource ByPosition(const FileVersion& old, size_t file, const FileReader& now,
                      DeleteLoader& deletes, const OldCells& read) {
  return [reader = std::make_shared<const FileReader>(old, deletes), file, &now,
          read](size_t group) -> std::optional<CellEdits> {
    CellEdits cells = read(*reader, file, group);
    const RowIndices live = Without(cells.rows, now.DeletedRows(group));
    if (live.empty()) return std::nullopt;
    return live.size() == cells.rows.size() ? std::move(cells) : cells.Only(live);
  };
}

Values FirstKeyExcept(const Arrays& keys, const RowIndices& rows) {
  const uint32_t row = RowsExcept(keys[0]->length(), rows).at(0);
  Values key;
  for (const ArrayPtr& column : keys) key.push_back(ValueAt(*column, row));
  return key;
}

}  // namespace

Predicate KeyBoundsOf(const TableState& state, const FileVersion& version, const Fields& key) {
  using Op = Predicate::Op;
  Predicate bounds{Op::kAnd, {Predicate()}};
  for (const Field& field : key) {
    const ColumnRange range = RangesOf(state, version)(field.id, field.type);
    if (field.type.is_floating() || IsNull(range.lower) || IsNull(range.upper)) continue;
    bounds.children.push_back(Predicate::On(field, Op::kGreaterEqual, {range.lower}));
    bounds.children.push_back(Predicate::On(field, Op::kLessEqual, {range.upper}));
  }
  return bounds;
}

Traced TraceRows(const FileVersions& olds, const FileReader& now, const Fields& key,
                 DeleteLoader& deletes, const OldCells& read) {
  const Predicate bounds = KeyBoundsOf(deletes.state(), now.version(), key);
  FileVersions near;
  std::vector<size_t> numbers;
  for (size_t file = 0; file < olds.size(); ++file) {
    if (!bounds.MayMatch(RangesOf(deletes.state(), olds[file]))) continue;
    near.push_back(olds[file]);
    numbers.push_back(file);
  }
  Traced traced{[](size_t) { return std::optional<CellEdits>(); }};
  if (near.empty()) return traced;
  if (const auto pairs = PairFiles(near, {now.version()}, key, deletes); !pairs.empty())
    return {ByPosition(near[pairs[0].first], numbers[pairs[0].first], now, deletes, read)};

  const auto keyed = [&](const FileReader& reader, size_t file,
                         size_t group) -> std::optional<Arrays> {
    if (!bounds.MayMatch(reader.Ranges(group))) return std::nullopt;
    const CellEdits cells = read(reader, numbers[file], group);
    if (cells.rows.empty()) return std::nullopt;
    Arrays columns = TakeRows(reader.Columns(group, key), cells.rows);
    const auto whole = RowsWithoutNulls(columns, key.size());
    if (whole) traced.doubtful_key = FirstKeyExcept(columns, *whole);
    columns.insert(columns.end(), cells.values.begin(), cells.values.end());
    return whole ? TakeRows(columns, *whole) : columns;
  };
  const auto only_now = [&](const Predicate&) { return FileVersions{now.version()}; };
  const Located found =
      LocateRows(KeyCodec(key), GroupByGroup(near, deletes, keyed), only_now, deletes);
  for (const Finding* shared : {&found.join.repeated, &found.join.ambiguous}) {
    if (shared->count > 0) traced.doubtful_key = shared->examples.at(0).key;
  }
  if (found.files.empty()) return traced;
  FreeMemory(found.join);
  traced.cells = found.files[0].cells;
  return traced;
}

CellEdits LiveCells(const FileReader& reader, size_t group, const Fields& fields) {
  const Arrays columns = reader.Columns(group, fields);
  const auto live = reader.LiveRows(group);
  return live ? CellEdits{*live, TakeRows(columns, *live)}
              : CellEdits{RowsExcept(reader.group(group).rows), columns};
}

}  // namespace intarsia
