#include "base/spool.h"

#include "base/settings.h"

namespace intarsia {

size_t Spool::Add(Arrays columns) {
  const int64_t bytes = SizeInBytes(columns);
  const std::scoped_lock lock(mutex_);
  if (held_bytes_ + bytes <= MemoryLimit() / 4) {
    held_bytes_ += bytes;
    batches_.push_back(std::move(columns));
  } else {
    if (!spill_) spill_ = std::make_unique<Spill>();
    spill_->Add(std::ssize(batches_), columns);
    batches_.emplace_back();
  }
  return batches_.size() - 1;
}

Arrays Spool::Read(size_t batch) const {
  std::unique_lock lock(mutex_);
  if (!batches_.at(batch).empty()) return batches_[batch];
  lock.unlock();
  return spill_->Read(static_cast<int64_t>(batch), 0);
}

size_t Spool::size() const {
  const std::scoped_lock lock(mutex_);
  return batches_.size();
}

}  // namespace intarsia
