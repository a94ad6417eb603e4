// Building messages and taking text apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace intarsia {

template <typename Part>
void AppendPart(std::string& out, const Part& part) {
  if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
    out += std::to_string(part);
  } else {
    out += part;
  }
}

// Concatenates strings and integers.
template <typename... Parts>
std::string Cat(const Parts&... parts) {
  std::string out;
  (AppendPart(out, parts), ...);
  return out;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator);
// 'a', 'b', 'c' and 7 more
std::string ListNames(const std::vector<std::string>& names);
// Empty text has no parts.
std::vector<std::string> Split(std::string_view text, char separator);
std::string_view Trim(std::string_view text);
std::string AsciiLower(std::string_view text);
std::string Hex(std::string_view bytes);
std::optional<std::string> ParseHex(std::string_view text);
// The whole text must be one decimal integer.
std::optional<int64_t> ParseInteger(std::string_view text);
// The first `count` code points of UTF-8 text.
std::string_view Utf8Prefix(std::string_view text, int64_t count);

}  // namespace intarsia
