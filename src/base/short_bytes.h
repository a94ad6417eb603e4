// Comparing and hashing with no call, for the short strings that keys and labels mostly are.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include "base/bytes.h"

namespace intarsia {

// Two words that tell apart all strings of one size, up to 16 bytes.
inline std::pair<uint64_t, uint64_t> WordsOf(std::string_view bytes) {
  const char* data = bytes.data();
  const size_t size = bytes.size();
  if (size >= 8) return {LoadFixed<uint64_t>(data), LoadFixed<uint64_t>(data + size - 8)};
  if (size >= 4) return {LoadFixed<uint32_t>(data), LoadFixed<uint32_t>(data + size - 4)};
  if (size >= 2) return {LoadFixed<uint16_t>(data), LoadFixed<uint16_t>(data + size - 2)};
  return {size == 1 ? LoadFixed<uint8_t>(data) : 0, 0};
}

inline bool SameBytes(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.size() <= 16 ? WordsOf(a) == WordsOf(b) : a == b);
}

// The high bits are the best.
inline uint64_t MixBits(uint64_t a, uint64_t b) {
  uint64_t mixed = (a * 0x9E3779B97F4A7C15U) + b;
  mixed = (mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93U;
  return (mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93U;
}

// For tables in memory only: it may change between releases.
inline uint64_t QuickHash(std::string_view bytes) {
  if (bytes.size() > 16) return MixBits(0, std::hash<std::string_view>()(bytes));
  const auto [first, last] = WordsOf(bytes);
  return MixBits(first + bytes.size(), last);
}

}  // namespace intarsia
