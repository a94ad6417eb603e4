// Checksums for what Parquet's own leave out: the footer, and the headers of pages. A flipped bit
// in either can read as other values. docs/format.md has the layout.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "parquet/parquet_file.h"

namespace intarsia {

inline constexpr int64_t kFooterSealBytes = 12;

// It lies just before the footer, where no other writer carries it into a file of its own.
std::string FooterSeal(std::string_view footer);
// Throws Malformed if the bytes `before` the footer are a seal, and not its own.
void CheckFooterSeal(std::string_view before, std::string_view footer);

// The checksum is kept in the chunk's ColumnMetaData, so it follows the chunk through splices.
void SealPageHeaders(std::string_view chunk, ThriftStruct& metadata);
// Throws Malformed if the chunk has a checksum that its pages do not bear out.
void CheckPageHeaders(std::string_view chunk, const ThriftStruct& metadata);

// Checks every checksum of every chunk, without decoding. Throws CorruptTableError.
void CheckAllPages(const ParquetFile& file);

}  // namespace intarsia
