#include "parquet/pages.h"

#include <algorithm>
#include <array>
#include "base/bytes.h"
#include "base/calendar.h"
#include "base/hash.h"
#include "base/status.h"
#include "parquet/format.h"

namespace intarsia {
namespace {

// With their numbers in parquet.thrift.
constexpr std::array<std::pair<arrow::Compression::type, int>, 6> kPageCodecs = {
    {{arrow::Compression::UNCOMPRESSED, 0},
     {arrow::Compression::SNAPPY, 1},
     {arrow::Compression::GZIP, 2},
     {arrow::Compression::BROTLI, 4},
     {arrow::Compression::ZSTD, 6},
     {arrow::Compression::LZ4, 7}}};

void SetI32(ThriftStruct& target, int id, int64_t value) {
  target.SetInteger(id, ThriftType::kI32, value);
}

}  // namespace

void Page::CheckCrc() const {
  const auto crc = header.Integer(pq::page::kCrc);
  if (crc && static_cast<uint32_t>(*crc) != Crc32(bytes))
    throw Malformed("the checksum of a page is wrong");
}

std::vector<Page> PagesOf(std::string_view chunk) {
  std::vector<Page> pages;
  for (ByteReader in(chunk); in.remaining() > 0;) {
    Page page{ThriftStruct({in.position(), in.remaining()})};
    page.header_bytes = in.Bytes(page.header.parsed_size());
    page.bytes = in.Bytes(page.header.RequiredInteger(pq::page::kCompressedSize));
    pages.push_back(std::move(page));
  }
  return pages;
}

std::optional<arrow::Compression::type> CodecOfChunk(const ThriftStruct& column_metadata) {
  for (const auto& [codec, number] : kPageCodecs) {
    if (number == column_metadata.Integer(pq::column::kCodec)) return codec;
  }
  return std::nullopt;
}

std::string OffsetIndexOf(std::string_view chunk, int64_t offset) {
  ThriftList locations;
  int64_t first_row = 0;
  for (const Page& page : PagesOf(chunk)) {
    const int64_t size = std::ssize(page.header_bytes) + std::ssize(page.bytes);
    if (page.header.Has(pq::page::kDataHeader)) {
      ThriftStruct location;
      location.SetInteger(pq::offset_index::kOffset, ThriftType::kI64, offset);
      SetI32(location, pq::offset_index::kSize, size);
      location.SetInteger(pq::offset_index::kFirstRow, ThriftType::kI64, first_row);
      locations.Add(location.Encode());
      first_row += page.header.Struct(pq::page::kDataHeader).RequiredInteger(pq::page::kValues);
    }
    offset += size;
  }
  ThriftStruct index;
  index.SetList(pq::offset_index::kPages, locations);
  return index.Encode();
}

std::string MovedOffsetIndex(std::string_view index, int64_t shift) {
  using pq::offset_index::kOffset;
  ThriftStruct moved(index);
  ThriftList locations;
  for (const std::string_view item : moved.List(pq::offset_index::kPages)) {
    ThriftStruct location(item);
    location.SetInteger(kOffset, ThriftType::kI64,
                        Saturate(Int128{location.RequiredInteger(kOffset)} + shift));
    locations.Add(location.Encode());
  }
  moved.SetList(pq::offset_index::kPages, locations);
  return moved.Encode();
}

PageWriter::PageWriter(arrow::Compression::type codec, std::optional<int> level,
                       int64_t expected_bytes)
    : codec_type_(codec) {
  const bool has_level = level && arrow::util::Codec::SupportsCompressionLevel(codec);
  codec_ = Unwrap(arrow::util::Codec::Create(
      codec, has_level ? *level : arrow::util::kUseDefaultCompressionLevel));
  Check(file_.Reserve(expected_bytes + (expected_bytes / 64) + 1024));
  Append(pq::kMagic);
}

void PageWriter::AddDictionary(int64_t count, std::string_view values) {
  ThriftStruct details;
  SetI32(details, pq::page::kValues, count);
  SetI32(details, pq::page::kEncoding, pq::encoding::kPlain);
  ThriftStruct header;
  SetI32(header, pq::page::kType, pq::page::kDictionary);
  header.SetStruct(pq::page::kDictionaryHeader, details);
  AddPage(std::move(header), "", values);
  dictionary_bytes_ = file_.length() - std::ssize(pq::kMagic);
}

void PageWriter::AddData(int64_t rows, int encoding, std::string_view levels,
                         std::string_view values) {
  ThriftStruct details;
  SetI32(details, pq::page::kValues, rows);
  SetI32(details, pq::page::kEncoding, encoding);
  SetI32(details, pq::page::kDefinitionEncoding, pq::encoding::kHybrid);
  SetI32(details, pq::page::kRepetitionEncoding, pq::encoding::kHybrid);
  ThriftStruct header;
  SetI32(header, pq::page::kType, pq::page::kData);
  header.SetStruct(pq::page::kDataHeader, details);
  AddPage(std::move(header), levels, values);
  rows_ += rows;
  ++data_pages_;
  data_encoding_ = encoding;
}

void PageWriter::AddPage(ThriftStruct header, std::string_view first, std::string_view second) {
  const int64_t size = std::ssize(first) + std::ssize(second);
  if (codec_ && size <= INT32_MAX) {
    const auto* in = reinterpret_cast<const uint8_t*>(joined_.assign(first).append(second).data());
    const int64_t room = codec_->MaxCompressedLen(size, in);
    if (room > std::ssize(compressed_)) compressed_.resize(room);
    auto* out = reinterpret_cast<uint8_t*>(compressed_.data());
    first = "";
    second = std::string_view(compressed_).substr(0, Unwrap(codec_->Compress(size, in, room, out)));
  }
  const int64_t stored_size = std::ssize(first) + std::ssize(second);
  if (std::max(size, stored_size) > INT32_MAX)
    throw UnsupportedError("A value does not fit in a Parquet page, which holds 2 GiB.");
  SetI32(header, pq::page::kUncompressedSize, size);
  SetI32(header, pq::page::kCompressedSize, stored_size);
  SetI32(header, pq::page::kCrc, static_cast<int32_t>(Crc32(second, Crc32(first))));
  const std::string header_bytes = header.Encode();
  for (const std::string_view part : {std::string_view(header_bytes), first, second}) Append(part);
  uncompressed_bytes_ += std::ssize(header_bytes) + size;
}

void PageWriter::Describe(ThriftStruct& column_metadata) const {
  ThriftList encodings(ThriftType::kI32);
  ThriftList counts;
  const auto add_encoding = [&](int encoding) {
    std::string bytes;
    PutZigZag(bytes, encoding);
    encodings.Add(bytes);
  };
  const auto add_pages = [&](int type, int encoding, int64_t count) {
    ThriftStruct entry;
    SetI32(entry, pq::encoding_stats::kPageType, type);
    SetI32(entry, pq::encoding_stats::kEncoding, encoding);
    SetI32(entry, pq::encoding_stats::kCount, count);
    counts.Add(entry.Encode());
    add_encoding(encoding);
  };
  const auto set = [&](int id, int64_t value) {
    column_metadata.SetInteger(id, ThriftType::kI64, value);
  };
  const int64_t start = std::ssize(pq::kMagic);
  add_encoding(pq::encoding::kHybrid);
  if (dictionary_bytes_ > 0) {
    add_pages(pq::page::kDictionary, pq::encoding::kPlain, 1);
    set(pq::column::kDictionaryOffset, start);
  }
  add_pages(pq::page::kData, data_encoding_, data_pages_);
  column_metadata.SetList(pq::column::kEncodings, encodings);
  column_metadata.SetList(pq::column::kEncodingStats, counts);
  for (const auto& [codec, number] : kPageCodecs) {
    if (codec == codec_type_) SetI32(column_metadata, pq::column::kCodec, number);
  }
  set(pq::column::kValues, rows_);
  set(pq::column::kUncompressedSize, uncompressed_bytes_);
  set(pq::column::kCompressedSize, file_.length() - start);
  set(pq::column::kDataOffset, start + dictionary_bytes_);
}

std::shared_ptr<arrow::Buffer> PageWriter::Finish(std::string_view footer) {
  std::string tail(footer);
  PutFixed(tail, static_cast<uint32_t>(footer.size()));
  Append(Cat(tail, pq::kMagic));
  return Unwrap(file_.Finish(/*shrink_to_fit=*/false));
}

void PageWriter::Append(std::string_view bytes) {
  if (!bytes.empty()) Check(file_.Append(bytes));
}

}  // namespace intarsia
