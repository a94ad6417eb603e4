// Finding a table's rows by key.
#pragma once

#include <functional>
#include <vector>
#include "base/spill.h"
#include "keys/buckets.h"
#include "keys/key_join.h"
#include "scan/file_reader.h"

namespace intarsia {

// New values for rows of one file version.
struct FileCells {
  FileVersion version;
  CellSource cells;
  std::vector<size_t> groups;  // Those that have some.
};

struct Located {
  JoinResult join;
  std::vector<FileCells> files;  // Those in which a row matched.
  Predicate bounds;              // True of every key of the source.
  FileVersions searched;
  int64_t rejoined_bytes = 0;  // Of the values whose rows were found again in later versions.
  std::shared_ptr<KeptBatches> key_hashes;  // Of the whole source, once a later version needs them.
};

// The versions to look in, of those that may hold a key within the bounds.
using Candidates = std::function<FileVersions(const Predicate& bounds)>;

// Joins the source with the live rows of the candidates, of which it reads only the key columns.
// With `buckets`, the source's last key column holds their starts, and meets any row in the bucket.
Located LocateRows(const KeyCodec& codec, const JoinSource& source, const Candidates& candidates,
                   DeleteLoader& deletes, const JoinOptions& options = {},
                   const Buckets* buckets = nullptr);

// A source that gives, for each row group of the versions in turn, what `read` makes of it.
JoinSource GroupByGroup(
    FileVersions versions, DeleteLoader& deletes,
    std::function<std::optional<Arrays>(const FileReader&, size_t file, size_t group)> read);

FileVersions VersionsOf(const std::vector<FileCells>& files);

}  // namespace intarsia
