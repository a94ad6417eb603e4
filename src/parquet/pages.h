// The pages of a column chunk: their headers, compression and checksums.
#pragma once

#include <arrow/buffer_builder.h>
#include <arrow/util/compression.h>
#include <optional>
#include <string_view>
#include <vector>
#include "parquet/thrift.h"

namespace intarsia {

struct Page {
  ThriftStruct header;
  std::string_view header_bytes;
  std::string_view bytes;  // As stored.

  // Throws Malformed.
  void CheckCrc() const;
};

// Throws Malformed.
std::vector<Page> PagesOf(std::string_view chunk);

// Nothing for a codec that Arrow's reader must deal with.
std::optional<arrow::Compression::type> CodecOfChunk(const ThriftStruct& column_metadata);

// A chunk's two page indexes, encoded. The first may be empty.
struct PageIndexes {
  std::string columns;
  std::string offsets;
};

// For a chunk with one value in each row and version 1 pages, which is to lie at `offset`.
std::string OffsetIndexOf(std::string_view chunk, int64_t offset);
// For a chunk that has moved by `shift` bytes.
std::string MovedOffsetIndex(std::string_view index, int64_t shift);

// Lays out a chunk, after the four bytes that a file begins with.
class PageWriter {
 public:
  PageWriter(arrow::Compression::type codec, std::optional<int> level, int64_t expected_bytes);

  void AddDictionary(int64_t count, std::string_view values);
  void AddData(int64_t rows, int encoding, std::string_view levels, std::string_view values);

  // Sets what a ColumnMetaData says of the pages.
  void Describe(ThriftStruct& column_metadata) const;
  std::shared_ptr<arrow::Buffer> Finish(std::string_view footer);

 private:
  void AddPage(ThriftStruct header, std::string_view first, std::string_view second);
  void Append(std::string_view bytes);

  arrow::Compression::type codec_type_;
  std::unique_ptr<arrow::util::Codec> codec_;  // Null for none.
  arrow::BufferBuilder file_;
  // Arrow's pool would set megabytes aside for each of their many sizes.
  std::string joined_;
  std::string compressed_;
  int64_t dictionary_bytes_ = 0;
  int64_t uncompressed_bytes_ = 0;
  int64_t rows_ = 0;
  int64_t data_pages_ = 0;
  int data_encoding_ = 0;
};

}  // namespace intarsia
