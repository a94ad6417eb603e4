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
  std::function<std::optional<CellEdits>(size_t group)> cells;
  // Ascending live rows that go.
  std::function<RowIndices(size_t group)> dropped;
  // A column whose every row is computed from the old file, rather than read from it.
  std::optional<int> derived_field_id;
  std::function<ArrayPtr(size_t group)> derived;
};

struct Rewritten {
  DataFiles files;  // None if no row stays; several if rows changed their partition.
  int64_t bytes_copied = 0;
  int64_t bytes_encoded = 0;
};

// Splices, unless a partition source is assigned. The new files have the schema of `state`, and
// leave out the rows that the version's deletes name.
Rewritten RewriteFile(const TableState& state, const FileReader& reader, const FileEdits& edits,
                      const WriteSettings& settings, StagedFiles& staged);

// Adds the replacement of a version to a commit, and its bytes to `total`.
void RecordRewrite(const FileVersion& version, const Rewritten& rewritten, Changes& changes,
                   Rewritten& total);

}  // namespace intarsia
