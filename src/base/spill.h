// Arrays parked on disk when a call passes its memory limit.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "base/arrays.h"

namespace intarsia {

// Batches of the same column types, filed under numbers. The file has no name, so it vanishes with
// the process. Any thread may add and read.
class Spill {
 public:
  Spill();
  ~Spill();
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;

  // There must be at least one column. They may differ in length.
  void Add(int64_t bucket, const Arrays& columns);

  size_t BatchCount(int64_t bucket) const;
  // Batches are numbered in the order of their arrival.
  Arrays Read(int64_t bucket, size_t batch) const;

 private:
  struct Extent {
    int64_t offset;
    int64_t length;
  };

  int descriptor_;
  mutable std::mutex mutex_;
  std::shared_ptr<arrow::Schema> schema_;
  std::map<int64_t, std::vector<Extent>> extents_;
  int64_t size_ = 0;
};

}  // namespace intarsia
