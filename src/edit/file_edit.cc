#include "edit/file_edit.h"

#include <algorithm>

#include "base/array_edits.h"
#include "base/parallel.h"
#include "write/patcher.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

// The new file also holds the earlier positions, so that it can replace the files that hold them.
DataFilePtr WritePositionDeletes(const TableState& state, const FileReader& reader,
                                 const std::vector<RowIndices>& rows, const WriteSettings& settings,
                                 StagedFiles& staged) {
  Positions positions = reader.deleted_positions();
  for (size_t group = 0; group < rows.size(); ++group) {
    for (const uint32_t row : rows[group]) positions.push_back(reader.group(group).first_row + row);
  }
  std::ranges::sort(positions);
  const DataFile& data = *reader.version().data;
  DataFile file{.content = Content::kPositionDeletes,
                .spec_id = data.spec_id,
                .partition = data.partition,
                .record_count = std::ssize(positions),
                .referenced_data_file = data.path};
  if (state.metadata().format_version >= 3) {
    const PuffinFile puffin = WriteDeletionVectorFile(data.path, positions);
    file.path = staged.WriteDataFile(state.Spec(data.spec_id).FolderOf(data.partition),
                                     "-deletes.puffin", puffin.bytes);
    file.format = "PUFFIN";
    file.size_bytes = std::ssize(puffin.bytes);
    file.content_offset = puffin.blob_offset;
    file.content_size_bytes = puffin.blob_length;
    return std::make_shared<const DataFile>(std::move(file));
  }
  constexpr int64_t kBatchRows = 1 << 17;
  FileWriter writer(state, staged, settings, {DeleteFilePathField(), DeletePositionField()}, file);
  const ArrayPtr all = ArrayOf(std::move(positions));
  for (int64_t begin = 0; begin < all->length(); begin += kBatchRows) {
    const ArrayPtr part = all->Slice(begin, kBatchRows);
    writer.Write({RepeatValue(data.path, DeleteFilePathField().type, part->length()), part},
                 RowsExcept(part->length()));
  }
  return writer.Finish().at(0);
}

bool KeepsAnyRow(const FileReader& reader, const std::vector<RowIndices>& deleted) {
  for (size_t group = 0; group < deleted.size(); ++group) {
    if (std::ssize(deleted[group]) + std::ssize(reader.DeletedRows(group)) <
        reader.group(group).rows)
      return true;
  }
  return false;
}

FileChanges MarkDeleted(const Task& task, const FileReader& reader,
                        const std::vector<RowIndices>& rows) {
  FileChanges changes = TrimPatches(*task.table, reader, rows, task.settings, task.staged);
  changes.added = {WritePositionDeletes(*task.table, reader, rows, task.settings, task.staged)};
  std::ranges::copy_if(reader.version().deletes, std::back_inserter(changes.superseded),
                       [](const DataFilePtr& file) { return ReferencedFile(*file).has_value(); });
  return changes;
}

CellSource Transformed(CellSource cells, const std::function<void(size_t, CellEdits&)>& change) {
  const auto changed = [change](size_t group, std::optional<CellEdits> edits) {
    if (edits) change(group, *edits);
    return edits;
  };
  if (cells)
    cells.whole = [whole = cells.whole, changed](size_t group) {
      return changed(group, whole(group));
    };
  if (cells.piece) {
    cells.piece = [piece = cells.piece, changed](size_t group, int64_t first_row) {
      return changed(group, piece(group, first_row));
    };
  }
  return cells;
}

FileChanges StoreEdit(const Task& task, const RowEdits& edits) {
  const FileVersion& version = task.versions.at(0);
  if (edits.deletes_all && edits.deletes_all(version)) {
    if (const auto rows = version.LiveRowCount())
      return {.removed = {version}, .rows_removed = *rows};
  }
  const FileReader reader(version, task.deletes);
  const FileEdit edit = edits.in_file(task, reader);
  int64_t rows_removed = 0;
  for (const RowIndices& rows : edit.deleted) rows_removed += std::ssize(rows);
  if (!edit.cells && rows_removed == 0) return {.computed = edit.computed};

  std::atomic<int64_t> rows_set = 0;
  const auto count = [&](size_t, const CellEdits& cells) { rows_set += std::ssize(cells.rows); };
  FileEdits rewrite{edit.cells ? edits.assigned : Fields(), Transformed(edit.cells, count)};
  if (rows_removed > 0) rewrite.dropped = [&](size_t group) { return edit.deleted[group]; };
  FileChanges changes;
  if (rows_removed > 0 && !KeepsAnyRow(reader, edit.deleted)) {
    changes.removed = {version};
  } else if (rows_removed == 0 && !task.job.equality_ids.empty() &&
             !(edits.patches_stand_in && edit.cells.piece)) {
    const Fields equality = task.table->schema().Select(task.job.equality_ids);
    changes = AddPatch(*task.table, reader, {equality, edits.assigned, rewrite.cells},
                       task.settings, task.staged);
  } else if (!edit.cells && edits.delete_mode == DeleteMode::kMergeOnRead) {
    changes = MarkDeleted(task, reader, edit.deleted);
  } else {
    changes = RewriteFile(*task.table, reader, rewrite, task.settings, task.staged);
  }
  changes.rows_set = rows_set;
  changes.rows_removed = rows_removed;
  changes.computed = edit.computed;
  return changes;
}

}  // namespace

RowEdits SettingCells(Fields assigned, std::vector<FileCells> files) {
  FileVersions versions = VersionsOf(files);
  return {std::move(assigned), std::move(versions),
          [files = std::move(files)](const Task& task, const FileReader&) {
            return FileEdit{files[task.number].cells};
          }};
}

CellSource KeepingStoredValues(
    CellSource cells, const FileReader& reader, Fields assigned,
    std::function<RowIndices(const CellEdits& cells, size_t column)> kept) {
  return Transformed(std::move(cells), [&reader, assigned = std::move(assigned),
                                        kept = std::move(kept)](size_t group, CellEdits& edits) {
    for (size_t column = 0; column < assigned.size(); ++column) {
      RowIndices places = kept(edits, column);
      if (places.empty()) continue;
      RowIndices rows;
      for (const uint32_t place : places) rows.push_back(edits.rows[place]);
      const ArrayPtr stored = TakeRows(reader.Column(group, assigned[column], &rows), rows);
      edits.values[column] = Overlay(edits.values[column], {{std::move(places), stored}});
    }
  });
}

std::vector<RowIndices> RowsByGroup(const FileReader& reader,
                                    const std::function<RowIndices(size_t group)>& pick) {
  std::vector<RowIndices> rows(reader.group_count());
  ParallelFor(rows.size(), [&](size_t group) { rows[group] = pick(group); });
  return rows;
}

Work Storing(RowEdits edits, const Job& job) {
  Work work{.step = edits.assigned.empty()     ? "Deleting"
                    : job.equality_ids.empty() ? "Rewriting"
                                               : "Patching",
            .compute = edits.compute};
  work.run = [edits = std::move(edits)](const Task& task) { return StoreEdit(task, edits); };
  return work;
}

}  // namespace intarsia
