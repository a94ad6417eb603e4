// Hashes that are the same in every process and release, so that they may be stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace intarsia {

uint64_t HashBytes(std::string_view bytes);
// The same as 16 hexadecimal digits.
std::string HexHash(std::string_view bytes);

// Of gzip, Parquet, Avro and Puffin. `before` is the checksum of the bytes that come before these.
uint32_t Crc32(std::string_view bytes, uint32_t before = 0);

}  // namespace intarsia
