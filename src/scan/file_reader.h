// Reading a file version, one row group at a time.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/runs.h"
#include "expr/filter.h"
#include "scan/delete_loader.h"
#include "scan/patch_file.h"

namespace intarsia {

inline constexpr const char* kOriginKey = "intarsia.origin";

// Any number of threads may use one. The loader's table state must outlive it.
class FileReader {
 public:
  FileReader(FileVersion version, DeleteLoader& deletes);
  FileReader(const FileReader&) = delete;
  FileReader& operator=(const FileReader&) = delete;

  const FileVersion& version() const { return version_; }
  const ParquetFilePtr& file() const { return file_; }
  const FilePatches& patches() const { return patches_; }
  size_t group_count() const { return file_->groups().size(); }
  const RowGroup& group(size_t index) const { return file_->groups()[index]; }
  // The sequence number of the commit that added the rows, however often the file was spliced
  // since.
  int64_t origin() const;
  // Those deleted by position, over the whole file.
  const Positions& deleted_positions() const { return positions_; }

  // Every row as patched, deleted ones too. A field that the file lacks has its partition value or
  // default. Throws KeyMatchError if an ambiguous patch sets a row that is `needed`; those ascend,
  // and null means all.
  ArrayPtr Column(size_t group, const Field& field, const RowIndices* needed = nullptr) const;
  // The same without patches, as other engines see it.
  ArrayPtr StoredColumn(size_t group, const Field& field) const;
  // Some rows of that, which ascend.
  ArrayPtr StoredRows(size_t group, const Field& field, const RowIndices& rows) const;
  Arrays Columns(size_t group, const Fields& fields) const;
  // The same columns, as the longest runs in which none of them changes.
  Runs RunsOf(size_t group, const Fields& fields) const;
  // On an object store, fetches the chunks that Column is going to read, all at once.
  Prefetched Prefetch(size_t group, const Fields& fields) const;

  // Ascending.
  RowIndices DeletedRows(size_t group) const;
  // The rows whose patched values the deletes name, ascending.
  RowIndices RowsEqualTo(size_t group, const EqualityDeletes& deletes) const;
  // The rows that are not deleted, or nothing if that is all of them.
  std::optional<RowIndices> LiveRows(size_t group) const;

  // What the file's and the group's statistics say together.
  RangeLookup Ranges(size_t group) const;

  struct Selection {
    std::optional<RowIndices> rows;  // Nothing for all.
    Arrays filter_columns;           // Whole, if the filter had to be applied.
  };
  // The live rows that match.
  Selection Select(size_t group, const BoundFilter& filter) const;
  // The same as a list, which is empty at no cost if statistics show that.
  RowIndices Matching(size_t group, const BoundFilter& filter) const;

 private:
  ArrayPtr Missing(const Field& field, int64_t rows) const;
  ArrayPtr Lineage(size_t group, const Field& field, const ArrayPtr& stored) const;

  const TableState& state_;
  const std::shared_ptr<ChunkCache> cache_;  // Usually null.
  FileVersion version_;
  ParquetFilePtr file_;
  Positions positions_;
  FilePatches patches_;
  std::vector<std::shared_ptr<const EqualityDeletes>> equalities_;
};

// Calls visit(reader, file, group), in parallel, for each row group that may hold a matching row.
void ForEachGroup(const FileVersions& versions, DeleteLoader& deletes, const Predicate& predicate,
                  const std::function<void(const FileReader&, size_t file, size_t group)>& visit);

}  // namespace intarsia
