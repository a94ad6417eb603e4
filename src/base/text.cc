#include "base/text.h"

#include <algorithm>
#include <charconv>

namespace intarsia {

std::string Remedy::Spelling() const {
  const std::string argument = Cat(option, option.empty() || value.empty() ? "" : "=", value);
  return operation.empty() ? argument : Cat(operation, "(", argument, ")");
}

Message Call(std::string_view operation, std::string_view option, std::string_view value) {
  const Remedy remedy{std::string(operation), std::string(option), std::string(value)};
  Message message(remedy.Spelling());
  message.remedies[0] = remedy;
  return message;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string out;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) out += separator;
    out += parts[i];
  }
  return out;
}

std::string ListNames(const std::vector<std::string>& names) {
  constexpr size_t kShown = 12;
  std::string out;
  for (size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    out += Cat(i > 0 ? ", '" : "'", names[i], "'");
  }
  if (names.size() > kShown) out += Cat(" and ", names.size() - kShown, " more");
  return out;
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (text.empty()) return parts;
  for (size_t begin = 0;;) {
    const size_t end = text.find(separator, begin);
    parts.emplace_back(text.substr(begin, end - begin));
    if (end == std::string_view::npos) return parts;
    begin = end + 1;
  }
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  const size_t begin = text.find_first_not_of(kSpace);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(kSpace) - begin + 1);
}

bool IsWord(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, [](char c, char wanted) {
    return (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) == wanted;
  });
}

std::string AsciiLower(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::string Hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out;
  for (const char byte : bytes) {
    out += kDigits[static_cast<uint8_t>(byte) >> 4];
    out += kDigits[byte & 15];
  }
  return out;
}

std::optional<std::string> ParseHex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* at = text.data(); at != text.data() + text.size(); at += 2) {
    uint8_t byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

std::string_view Utf8Prefix(std::string_view text, int64_t count) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool starts_code_point = (text[i] & 0xC0) != 0x80;
    if (starts_code_point && count-- == 0) return text.substr(0, i);
  }
  return text;
}

}  // namespace intarsia
