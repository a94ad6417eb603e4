// Rewriting a file version, given cell edits and dropped rows. Every operation that changes rows in
// place comes here.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "commit/changes.h"
#include "keys/matches.h"
#include "scan/file_reader.h"
#include "write/file_writer.h"

namespace intarsia {

// The functions are called from several threads, and may be left empty.
struct FileEdits {
  Fields assigned;
  CellSource cells;
  // Ascending live rows that go.
  std::function<RowIndices(size_t group)> dropped;
  // By field id, the columns whose every row is computed from the old file, rather than read.
  std::map<int, std::function<ArrayPtr(size_t group)>> derived;
  // No byte of a replaced chunk, or of a field that has been dropped, may stay.
  bool leaves_no_dead_bytes = false;
};

// Replaces the version with files that have the schema of `state`, hold its patches, and leave out
// the rows that its deletes name. It splices, unless a partition source changes or the new
// values need smaller row groups: the rows then go through the ordinary writer.
FileChanges RewriteFile(const TableState& state, const FileReader& reader, const FileEdits& edits,
                        const WriteSettings& settings, StagedFiles& staged);

// Whether the manifest shows that the file may hold bytes which no query of this schema reads.
bool MayHoldDeadBytes(const Schema& schema, const DataFile& file);
// The bytes of the columns that have been dropped.
int64_t DroppedBytesOf(const Schema& schema, const DataFile& file);

// The live rows of a group, as a file that replaces it must hold them.
Arrays RowsToRewrite(const FileReader& reader, size_t group, const Fields& fields);

}  // namespace intarsia
