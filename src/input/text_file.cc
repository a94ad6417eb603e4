#include "input/text_file.h"

#include <algorithm>

#include "base/parallel.h"
#include "input/unreadable.h"

namespace intarsia::input {

TextFile::TextFile(const TextOrigin& origin, const std::optional<std::string>& encoding)
    : bytes_(origin.lines ? FileBytes(origin.lines) : FileBytes(origin.path)),
      decoder_(encoding),
      line_(origin.first_line) {
  Extend();
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text().starts_with(kByteOrderMark)) begin_ += kByteOrderMark.size();
}

bool TextFile::Extend() {
  buffer_.erase(0, begin_);
  end_ -= begin_;
  begin_ = 0;
  const auto line_at = [&](size_t offset) {
    return line_ + CountLineEnds(std::string_view(buffer_).substr(0, offset));
  };
  while (!ended_) {
    CheckInterrupt();
    const size_t searched = std::max(end_ + 1, buffer_.size()) - 1;
    const auto bytes = bytes_.Read(kBlockBytes);
    ended_ = static_cast<size_t>(bytes->size()) < kBlockBytes;
    if (!decoder_.Decode(std::string_view(*bytes), ended_, buffer_)) {
      throw Unreadable(Cat("Line ", line_at(buffer_.size()), " is not ", decoder_.encoding(),
                           " text. Correct it, or name the file's encoding. A Western spreadsheet ",
                           "needs ", Choice("encoding", "windows-1252")));
    }
    if (ended_ && buffer_.size() > end_ && buffer_.back() != '\n') buffer_ += '\n';

    std::string_view fresh = std::string_view(buffer_).substr(searched);
    if (fresh.ends_with('\r')) fresh.remove_suffix(1);  // Its LF may be in the next block.
    if (searched - end_ + std::min(fresh.size(), fresh.find_first_of("\r\n")) > kMaxLineBytes) {
      throw Unreadable(Cat("Line ", line_at(end_), " is longer than the limit of 64 MiB"));
    }
    if (const size_t last = fresh.find_last_of("\r\n"); last != std::string_view::npos) {
      end_ = searched + last + 1;
      return true;
    }
  }
  return false;
}

void TextFile::Consume(size_t size, int64_t lines) {
  begin_ += size;
  line_ += lines;
  if (begin_ == end_) Extend();
}

void TextFile::SkipTo(int64_t line) {
  while (line_ < line && !text().empty()) Consume(FirstLineSize(text()), 1);
}

size_t FirstLineSize(std::string_view text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const auto size = static_cast<size_t>(end - text.begin());
  return std::min(text.size(), size + (text.substr(size).starts_with("\r\n") ? 2 : 1));
}

int64_t CountLineEnds(std::string_view text) {
  int64_t count = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    count += text[at] == '\n' || (text[at] == '\r' && !text.substr(at + 1).starts_with('\n'));
  }
  return count;
}

}  // namespace intarsia::input
