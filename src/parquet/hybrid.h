// Parquet's hybrid of repeated and bit-packed runs, which holds levels and dictionary indices.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace intarsia {

// Every value must fit in `width` bits, which is at most 32.
void PutHybrid(std::string& out, std::span<const uint32_t> values, int width);

// Fills `values`. Throws Malformed if there are too few.
void ReadHybrid(std::string_view bytes, int width, std::span<uint32_t> values);

}  // namespace intarsia
