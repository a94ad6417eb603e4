// The matching rows of some file versions, batch by batch.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "catalog/activity.h"
#include "scan/file_reader.h"

namespace intarsia {

// Reads a few row groups at a time, in parallel. No thread works between calls, so a stream can be
// left open at any point: across a fork, or at exit.
class RowStream {
 public:
  struct Rows {
    Arrays columns;  // In stored form.
    int64_t count = 0;
  };

  RowStream(TableStatePtr state, FileVersions versions, Fields columns,
            std::shared_ptr<const BoundFilter> filter);

  // Never gives an empty batch.
  std::optional<Rows> Next();

 private:
  struct Unit {
    std::shared_ptr<const FileReader> reader;
    size_t group;
  };

  void OpenMoreFiles();
  void OpenPatches(const FileReader& reader) const;
  int64_t EstimateBytes(const Unit& unit) const;
  void ReadWave();
  Rows Read(const Unit& unit) const;

  DeleteLoader deletes_;
  Busy busy_{deletes_.state(), Busy::As::kReader};
  FileVersions versions_;
  Fields columns_;
  std::shared_ptr<const BoundFilter> filter_;
  size_t next_file_ = 0;
  bool fetches_ahead_;
  size_t wave_size_;
  std::deque<Unit> units_;
  std::deque<Rows> ready_;
};

}  // namespace intarsia
