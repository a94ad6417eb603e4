// Reading delete files.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "iceberg/puffin.h"
#include "keys/byte_dictionary.h"
#include "parquet/parquet_file.h"
#include "scan/chunk_cache.h"
#include "scan/plan.h"

namespace intarsia {

// Opens a data or delete file, and refuses one that is not Parquet, is encrypted, has no field ids
// or has another number of rows than its manifest says.
ParquetFilePtr OpenParquet(const TableState& state, const DataFile& file);

ArrayPtr DeleteColumn(const ParquetFile& file, size_t group, const Field& field);
Positions ReadDeletionVector(const TableState& state, const DataFile& file);

// A field under structs, as a column in which each struct has only the child that leads to it.
struct NestedColumn {
  Field column;
  FieldRoute route;  // Only its children are set.
};

struct EqualityDeletes {
  std::vector<int> field_ids;
  std::vector<NestedColumn> columns;
  ByteDictionary rows;  // As EncodeRows gives them.
};

// Many data files can share a delete file, so one loader serves a whole operation, on any threads.
class DeleteLoader {
 public:
  explicit DeleteLoader(TableStatePtr state) : state_(std::move(state)) {}

  const TableState& state() const { return *state_; }
  // To a later version, while no reader uses the loader.
  void MoveTo(TableStatePtr state) { state_ = std::move(state); }

  // From now on, the readers that use the loader also share some of what they decode.
  void StartCache() { cache_ = std::make_shared<ChunkCache>(state_->KeyColumns()); }
  const std::shared_ptr<ChunkCache>& cache() const { return cache_; }

  // The rows that the version's position deletes and deletion vector name.
  Positions PositionsOf(const FileVersion& version);
  std::shared_ptr<const EqualityDeletes> Equalities(const DataFile& file);

 private:
  using PositionsByPath = std::unordered_map<std::string, Positions>;

  struct Loaded {
    std::mutex mutex;
    std::shared_ptr<const PositionsByPath> positions;
    std::shared_ptr<const EqualityDeletes> equalities;
  };

  Loaded& SlotOf(const DataFile& file);
  std::shared_ptr<const PositionsByPath> PositionFile(const DataFile& file);

  TableStatePtr state_;
  std::shared_ptr<ChunkCache> cache_;
  std::mutex mutex_;
  std::map<std::string, Loaded> loaded_;
};

}  // namespace intarsia
