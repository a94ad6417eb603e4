// Storing the changes to the rows of one file: as a splice, a patch or a delete file.
#pragma once

#include <functional>
#include <vector>

#include "jobs/job.h"
#include "scan/locate.h"

namespace intarsia {

struct FileEdit {
  CellSource cells;
  std::vector<RowIndices> deleted;  // For each row group, the live rows that go. It may be empty.
  ComputedRows computed;
};

// Cells to set and rows to delete. They are worked out file by file, and so never all in memory.
struct RowEdits {
  Fields assigned;
  FileVersions files;  // Those that may change.
  // Any thread may call it. It gives a version that it has seen before the same edit.
  std::function<FileEdit(const Task&, const FileReader&)> in_file;
  // Whether metadata shows that all of a file's rows go.
  std::function<bool(const FileVersion&)> deletes_all;
  DeleteMode delete_mode = DeleteMode::kCopyOnWrite;
  bool patches_stand_in = false;  // They are to be folded at once, so huge values do without.
  std::function<void(const Task&, Progress&)> compute;  // As in Work.
};

RowEdits SettingCells(Fields assigned, std::vector<FileCells> files);

// The same cells, but those that `kept` picks, by their places in `cells`, get their stored value.
CellSource KeepingStoredValues(
    CellSource cells, const FileReader& reader, Fields assigned,
    std::function<RowIndices(const CellEdits& cells, size_t column)> kept);

// The rows that `pick` gives for each row group.
std::vector<RowIndices> RowsByGroup(const FileReader& reader,
                                    const std::function<RowIndices(size_t group)>& pick);

// Writes each file once. Cells go into patches if the job has equality columns.
Work Storing(RowEdits edits, const Job& job);

}  // namespace intarsia
