// Whole-buffer compression for metadata, on Arrow's codecs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace intarsia {

enum class Compression : uint8_t { kDeflate, kGzip, kSnappy, kZstd };

std::string Compress(Compression compression, std::string_view bytes);

// Throws Malformed for input that is damaged, cut off, or would expand beyond 1 GiB or 1,100
// times its size.
std::string Decompress(Compression compression, std::string_view bytes);

}  // namespace intarsia
