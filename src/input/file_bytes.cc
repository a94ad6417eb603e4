#include "input/file_bytes.h"

#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include <arrow/io/memory.h>
#include "base/parallel.h"
#include "base/posix.h"
#include "base/status.h"
#include "input/unreadable.h"

namespace intarsia::input {

FileBytes::FileBytes(const std::string& path) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) throw Unreadable(error.message());
  // A pipe will not do, because settling the types takes a pass of its own.
  if (!std::filesystem::is_regular_file(status)) throw Unreadable("It is not a regular file");

  file_ = OrUnreadable(arrow::io::ReadableFile::Open(path));
  stream_ = file_;
  const bool gzipped = std::string_view(*OrUnreadable(file_->Read(2))) == "\x1f\x8b";
  Check<Unreadable>(file_->Seek(0), "Seeking failed");
  if (gzipped) {
    codec_ = OrUnreadable(arrow::util::Codec::Create(arrow::Compression::GZIP));
    stream_ = OrUnreadable(arrow::io::CompressedInputStream::Make(codec_.get(), file_));
  }
}

FileBytes::FileBytes(const std::shared_ptr<arrow::Buffer>& bytes)
    : file_(std::make_shared<arrow::io::BufferReader>(bytes)), stream_(file_) {}

std::shared_ptr<arrow::Buffer> FileBytes::Read(int64_t count) {
  return OrUnreadable(stream_->Read(count));
}

int64_t FileBytes::position() const { return OrUnreadable(file_->Tell()); }

std::shared_ptr<arrow::io::RandomAccessFile> FileBytes::Seekable() {
  if (!codec_) return file_;
  const int descriptor = CreateScratchFile();
  const auto out = OrUnreadable(arrow::io::FileOutputStream::Open(descriptor));
  for (;;) {
    CheckInterrupt();
    const auto bytes = Read(int64_t{1} << 20);
    if (bytes->size() == 0) break;
    Check<Unreadable>(out->Write(bytes), "Unpacking it failed");
  }
  return OrUnreadable(arrow::io::ReadableFile::Open(dup(descriptor)));
}

}  // namespace intarsia::input
