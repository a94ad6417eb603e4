// The bytes of a user's file, unpacked if it is gzipped.
#pragma once

#include <arrow/buffer.h>
#include <arrow/io/type_fwd.h>
#include <arrow/util/compression.h>

#include <cstdint>
#include <memory>
#include <string>

namespace intarsia::input {

// Every call throws Unreadable.
class FileBytes {
 public:
  explicit FileBytes(const std::string& path);
  explicit FileBytes(const std::shared_ptr<arrow::Buffer>& bytes);

  // Fewer than `count` only at the end.
  std::shared_ptr<arrow::Buffer> Read(int64_t count);

  // How far the file on disk has been read.
  int64_t position() const;

  // In place of Read. A gzipped file is unpacked into a scratch file that has no name.
  std::shared_ptr<arrow::io::RandomAccessFile> Seekable();

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::unique_ptr<arrow::util::Codec> codec_;  // Outlives the stream that uses it.
  std::shared_ptr<arrow::io::InputStream> stream_;
};

}  // namespace intarsia::input
