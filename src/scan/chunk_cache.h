// What an operation has decoded and will need again, as it goes over row groups several times.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "base/runs.h"
#include "iceberg/types.h"

namespace intarsia {

// It holds the key's chunks, and single rows of others, as they are stored. It keeps the first that
// it is given, up to a small share of the memory limit. Any threads may use one.
class ChunkCache {
 public:
  struct Chunk {
    const std::string& path;
    size_t group;
    const Field& field;
  };

  explicit ChunkCache(Fields key) : key_(std::move(key)) {}

  // What `decode` gives, now or on an earlier call.
  ArrayPtr ColumnOf(const Chunk& chunk, const std::function<ArrayPtr()>& decode);
  Runs RunsOf(const Chunk& chunk, const std::function<Runs()>& decode);

  // The rows ascend.
  void KeepRows(const Chunk& chunk, const ArrayPtr& column, const RowIndices& rows);
  // Null unless all of them were kept.
  ArrayPtr FindRows(const Chunk& chunk, const RowIndices& rows);

 private:
  struct Kept {
    ArrayPtr values;
    RowIndices places;  // The ends of runs, or the numbers of rows.
  };
  using Shelf = std::map<std::tuple<std::string, size_t, int, std::string>, Kept>;

  static Shelf::key_type NameOf(const Chunk& chunk);
  const Kept* Find(const Shelf& shelf, const Chunk& chunk);
  void Keep(Shelf& shelf, const Chunk& chunk, Kept kept);

  const Fields key_;
  std::mutex mutex_;
  Shelf columns_;
  Shelf runs_;
  Shelf rows_;
  int64_t size_bytes_ = 0;
};

}  // namespace intarsia
