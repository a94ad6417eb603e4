#include "input/csv_blocks.h"

#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/utf8.h>

#include "base/text.h"
#include "input/source_file.h"

namespace intarsia {
namespace {

constexpr size_t kCsvBlockBytes = size_t{4} << 20;
constexpr size_t kMaxCsvRowBytes = size_t{64} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

CsvBlocks::CsvBlocks(const std::string& path, char delimiter, bool gzipped)
    : input_(OrUnreadable(arrow::io::ReadableFile::Open(path))) {
  options_.delimiter = delimiter;
  options_.newlines_in_values = true;
  if (gzipped) {
    codec_ = OrUnreadable(arrow::util::Codec::Create(arrow::Compression::GZIP));
    input_ = OrUnreadable(arrow::io::CompressedInputStream::Make(codec_.get(), input_));
  }
  ReadMore();
  if (pending_.starts_with(kByteOrderMark)) pending_.erase(0, kByteOrderMark.size());

  const auto header = Parse(1);
  if (!header) throw Unreadable("It is empty; a header row is needed");
  arrow::util::InitializeUTF8();
  const arrow::Status status =
      header->VisitLastRow([&](const uint8_t* text, uint32_t size, auto...) {
        const auto& name = names_.emplace_back(reinterpret_cast<const char*>(text), size);
        const bool is_text =
            arrow::util::ValidateUTF8(name) && name.find('\0') == std::string::npos;
        return is_text ? arrow::Status::OK() : arrow::Status::Invalid("");
      });
  if (!status.ok()) throw Unreadable("It is neither Parquet nor UTF-8 text");
}

std::unique_ptr<CsvBlock> CsvBlocks::Parse(int32_t max_rows) {
  if (pending_.size() < kCsvBlockBytes && !ended_) ReadMore();
  for (;;) {
    const auto columns = names_.empty() ? -1 : static_cast<int32_t>(names_.size());
    auto block = std::make_unique<CsvBlock>(options_, columns, next_row_, max_rows);
    uint32_t used = 0;
    const arrow::Status status = block->Parse(pending_, &used);
    // A header can be wrong only by not being whole yet.
    if (!status.ok() && !names_.empty()) throw Unreadable(status.message());
    pending_.erase(0, used);
    next_row_ += block->num_rows();
    if (block->num_rows() > 0) return block;
    if (used > 0) continue;  // Only blank lines.

    if (ended_ && pending_.find_first_not_of("\r\n") == std::string::npos) return nullptr;
    if (ended_) throw Unreadable(Cat("A quote in row ", next_row_, " is never closed"));
    if (pending_.size() > kMaxCsvRowBytes) {
      throw Unreadable(
          Cat("Row ", next_row_, " is longer than 64 MiB, or a quote is never closed"));
    }
    ReadMore();
  }
}

void CsvBlocks::ReadMore() {
  const auto bytes = OrUnreadable(input_->Read(kCsvBlockBytes));
  ended_ = bytes->size() == 0;
  // The parser takes only rows that have their line end, which the last one may lack.
  pending_ += ended_ ? std::string_view("\n") : std::string_view(*bytes);
}

}  // namespace intarsia
