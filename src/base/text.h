// Building messages and taking text apart.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "intarsia/message.h"

namespace intarsia {

template <typename Part>
void AppendPart(std::string& out, const Part& part) {
  if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
    out += std::to_string(part);
  } else {
    out += part;
  }
}
void AppendPart(Message& out, const std::same_as<Message> auto& part) {
  for (const auto& [offset, remedy] : part.remedies) out.remedies[out.size() + offset] = remedy;
  out += part;
}

// Concatenates strings and integers. With a Message among them, it gives one.
template <typename... Parts>
auto Cat(const Parts&... parts) {
  std::conditional_t<(std::is_same_v<Parts, Message> || ...), Message, std::string> out;
  (AppendPart(out, parts), ...);
  return out;
}

// Remedies, as parts of a message.
Message Call(std::string_view operation, std::string_view option = "", std::string_view value = "");
inline Message Option(std::string_view name, std::string_view value = "") {
  return Call("", name, value);
}
inline Message Choice(std::string_view option, std::string_view word) {
  return Option(option, Cat('"', word, '"'));
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator);
// 'a', 'b', 'c' and 7 more
std::string ListNames(const std::vector<std::string>& names);
// Empty text has no parts.
std::vector<std::string> Split(std::string_view text, char separator);
std::string_view Trim(std::string_view text);
inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
// Whether `text` is `lower` in any case.
bool IsWord(std::string_view text, std::string_view lower);
std::string AsciiLower(std::string_view text);
std::string Hex(std::string_view bytes);
std::optional<std::string> ParseHex(std::string_view text);
// The whole text must be one decimal integer.
std::optional<int64_t> ParseInteger(std::string_view text);
// The first `count` code points of UTF-8 text.
std::string_view Utf8Prefix(std::string_view text, int64_t count);

}  // namespace intarsia
