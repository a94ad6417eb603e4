#include "base/spill.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/settings.h"
#include "base/status.h"

namespace intarsia {
namespace {

constexpr int kMaxIpcDepth = 256;

std::string ScratchName() {
  return Settings().scratch_dir + " (scratch space; see configure(scratch_dir=))";
}

}  // namespace

Spill::Spill() {
  std::string path = Settings().scratch_dir + "/intarsia-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) ThrowSystemError("create a file in", ScratchName());
  unlink(path.c_str());
}

Spill::~Spill() { close(descriptor_); }

void Spill::Add(int64_t bucket, const Arrays& columns) {
  const BatchPtr batch = BatchOf(columns, columns.at(0)->length());
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.allow_64bit = true;
  options.use_threads = false;
  options.max_recursion_depth = kMaxIpcDepth;
  const auto bytes = Unwrap(arrow::ipc::SerializeRecordBatch(*batch, options));

  std::unique_lock lock(mutex_);
  if (!schema_) schema_ = batch->schema();
  const Extent extent{size_, bytes->size()};
  size_ += extent.length;
  extents_[bucket].push_back(extent);
  lock.unlock();
  WriteFully(descriptor_, extent.offset, std::string_view(*bytes), ScratchName());
  Count().bytes_spilled += extent.length;
}

size_t Spill::BatchCount(int64_t bucket) const {
  const std::scoped_lock lock(mutex_);
  const auto found = extents_.find(bucket);
  return found == extents_.end() ? 0 : found->second.size();
}

Arrays Spill::Read(int64_t bucket, size_t batch) const {
  std::unique_lock lock(mutex_);
  const Extent extent = extents_.at(bucket).at(batch);
  lock.unlock();
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(extent.length));
  ReadFully(descriptor_, extent.offset, extent.length, bytes->mutable_data_as<char>(),
            ScratchName());
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  options.max_recursion_depth = kMaxIpcDepth;
  arrow::io::BufferReader reader(bytes);
  return Unwrap(arrow::ipc::ReadRecordBatch(schema_, nullptr, options, &reader))->columns();
}

}  // namespace intarsia
