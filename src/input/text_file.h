// A window of UTF-8 text that moves through a user's file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "input/file_bytes.h"
#include "input/text_decoder.h"

namespace intarsia::input {

inline constexpr size_t kBlockBytes = size_t{4} << 20;
inline constexpr size_t kMaxLineBytes = size_t{64} << 20;

// A file, or some lines of a stream that are held in memory.
struct TextOrigin {
  std::string path;
  std::shared_ptr<arrow::Buffer> lines;
  int64_t first_line = 1;
  std::optional<bool> is_json;  // Otherwise its name or its start tells.
};

// Every call throws Unreadable.
class TextFile {
 public:
  TextFile(const TextOrigin& origin, const std::optional<std::string>& encoding);

  // Whole lines, each with its line end; empty only at the end of the file.
  std::string_view text() const { return std::string_view(buffer_).substr(begin_, end_ - begin_); }
  // The number of the first of them.
  int64_t line() const { return line_; }
  // How far the file on disk has been read.
  int64_t position() const { return bytes_.position(); }

  // Adds at least one line to the window. Returns false at the end of the file.
  bool Extend();
  // Drops lines from the start of the window, and extends it if that leaves none.
  void Consume(size_t size, int64_t lines);
  void SkipTo(int64_t line);

 private:
  FileBytes bytes_;
  TextDecoder decoder_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  int64_t line_;
  bool ended_ = false;
};

// The size of the first line, with its line end: LF, CR or both.
size_t FirstLineSize(std::string_view text);
int64_t CountLineEnds(std::string_view text);

}  // namespace intarsia::input
