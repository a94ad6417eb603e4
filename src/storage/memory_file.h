// Files that lie in memory.
#pragma once

#include <arrow/buffer.h>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include "intarsia/storage.h"

namespace intarsia {

class MemoryInput : public InputFile {
 public:
  // `path` names it in errors.
  MemoryInput(std::string path, std::shared_ptr<arrow::Buffer> bytes)
      : path_(std::move(path)), bytes_(std::move(bytes)) {}

  const std::string& path() const override { return path_; }
  int64_t size() const override { return bytes_->size(); }
  int64_t held_bytes() const override { return size(); }
  void Read(int64_t offset, int64_t length, char* out) const override {
    std::memcpy(out, bytes_->data() + offset, length);
  }

 private:
  std::string path_;
  std::shared_ptr<arrow::Buffer> bytes_;
};

inline std::string ContentOf(const InputFile& file) {
  std::string content(file.size(), '\0');
  file.Read(0, file.size(), content.data());
  return content;
}

class MemoryOutput : public OutputFile {
 public:
  void Write(std::string_view more) override { bytes += more; }
  void Close() override {}

  std::string bytes;
};

}  // namespace intarsia
