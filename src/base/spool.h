// Batches that are needed again later.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include "base/spill.h"

namespace intarsia {

// Holds them in memory up to a quarter of the limit, and the rest in scratch space. Any thread may
// add and read.
class Spool {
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
