// A hash that is the same in every process and release, so that it may be stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace intarsia {

uint64_t HashBytes(std::string_view bytes);
// The same as 16 hexadecimal digits.
std::string HexHash(std::string_view bytes);

}  // namespace intarsia
