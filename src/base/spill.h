// Arrays parked on disk when a call passes its memory limit.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/arrays.h"

namespace intarsia {

// Batches filed under numbers; those of one have the same column types. Any thread may add and
// read.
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
  struct Bucket {
    std::shared_ptr<arrow::Schema> schema;
    std::vector<Extent> extents;
  };

  int descriptor_;
  mutable std::mutex mutex_;
  std::map<int64_t, Bucket> buckets_;
  int64_t size_ = 0;
};

// Batches that are needed again later: in memory up to a quarter of the limit, and the rest in
// scratch space. Any thread may add and read.
class KeptBatches {
 public:
  // All batches have the same column types, and at least one column. Returns the batch's number.
  size_t Add(Arrays columns);
  Arrays Read(size_t batch) const;
  size_t size() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Arrays> batches_;  // Empty where spilled.
  int64_t held_bytes_ = 0;
  std::unique_ptr<Spill> spill_;
};

}  // namespace intarsia
