// The CRC-32 of gzip, Parquet, Avro and Puffin.
#pragma once

#include <cstdint>
#include <string_view>

namespace intarsia {

// `before` is the checksum of the bytes that come before these.
uint32_t Crc32(std::string_view bytes, uint32_t before = 0);

}  // namespace intarsia
