#include "base/spill.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <unistd.h>

#include "base/ipc.h"
#include "base/posix.h"
#include "base/settings.h"
#include "base/status.h"

namespace intarsia {

Spill::Spill() : descriptor_(CreateScratchFile()) {}

Spill::~Spill() { close(descriptor_); }

void Spill::Add(int64_t bucket, const Arrays& columns) {
  // Each is the one item of a list, since the columns of a batch have one length.
  Arrays lists;
  for (const ArrayPtr& column : columns) {
    lists.push_back(std::make_shared<arrow::LargeListArray>(
        arrow::large_list(column->type()), 1,
        arrow::Buffer::FromVector<int64_t>({0, column->length()}), column));
  }
  const BatchPtr batch = BatchOf(std::move(lists), 1);

  const auto bytes = Unwrap(arrow::ipc::SerializeRecordBatch(*batch, IpcWriting()));

  std::unique_lock lock(mutex_);
  Bucket& filed = buckets_[bucket];
  if (!filed.schema) filed.schema = batch->schema();
  const Extent extent{size_, bytes->size()};
  size_ += extent.length;
  filed.extents.push_back(extent);
  lock.unlock();
  WriteFully(descriptor_, extent.offset, std::string_view(*bytes), ScratchName());
  Count().bytes_spilled += extent.length;
}

size_t Spill::BatchCount(int64_t bucket) const {
  const std::scoped_lock lock(mutex_);
  const auto found = buckets_.find(bucket);
  return found == buckets_.end() ? 0 : found->second.extents.size();
}

Arrays Spill::Read(int64_t bucket, size_t batch) const {
  std::unique_lock lock(mutex_);
  const Bucket& filed = buckets_.at(bucket);
  const Extent extent = filed.extents.at(batch);
  lock.unlock();
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(extent.length));
  ReadFully(descriptor_, extent.offset, extent.length, bytes->mutable_data_as<char>(),
            ScratchName());

  arrow::io::BufferReader reader(bytes);
  Arrays columns =
      Unwrap(arrow::ipc::ReadRecordBatch(filed.schema, nullptr, IpcReading(), &reader))->columns();
  for (ArrayPtr& column : columns)
    column = static_cast<const arrow::LargeListArray&>(*column).values();
  return columns;
}

size_t KeptBatches::Add(Arrays columns) {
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

Arrays KeptBatches::Read(size_t batch) const {
  std::unique_lock lock(mutex_);
  if (!batches_.at(batch).empty()) return batches_[batch];
  lock.unlock();
  return spill_->Read(static_cast<int64_t>(batch), 0);
}

size_t KeptBatches::size() const {
  const std::scoped_lock lock(mutex_);
  return batches_.size();
}

}  // namespace intarsia
