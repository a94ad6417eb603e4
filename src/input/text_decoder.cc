#include "input/text_decoder.h"

#include <arrow/util/utf8.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia::input {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kLongestCharacter = 4;

bool IsBeyondAscii(char c) { return static_cast<uint8_t>(c) >= 0x80; }

size_t AsciiLength(std::string_view bytes) {
  size_t at = 0;
  for (uint64_t word = 0; at + 8 <= bytes.size(); at += 8) {
    std::memcpy(&word, bytes.data() + at, 8);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (at < bytes.size() && !IsBeyondAscii(bytes[at])) ++at;
  return at;
}

// The size of the UTF-8 character at the start, or 0 if there is none.
size_t Utf8CharacterSize(std::string_view bytes) {
  for (size_t size = 1; size <= std::min(bytes.size(), kLongestCharacter); ++size) {
    if (arrow::util::ValidateUTF8(bytes.substr(0, size))) return size;
  }
  return 0;
}

size_t Utf8Length(std::string_view bytes) {
  for (size_t cut = 0; cut < std::min(bytes.size(), kLongestCharacter); ++cut) {
    if (arrow::util::ValidateUTF8(bytes.substr(0, bytes.size() - cut))) return bytes.size() - cut;
  }
  size_t at = 0;
  while (const size_t size = Utf8CharacterSize(bytes.substr(at))) at += size;
  return at;
}

// Nearly any bytes are valid Windows-1252, but Western text has no long runs of accents, as other
// scripts have, and none of the pairs that UTF-8 makes of accents and punctuation.
size_t WesternLength(std::string_view bytes) {
  for (size_t at = AsciiLength(bytes); at < bytes.size();
       at += 1 + AsciiLength(bytes.substr(at + 1))) {
    const std::string_view next = bytes.substr(at, 4);
    const bool is_run = next.size() == 4 && std::ranges::all_of(next, IsBeyondAscii);
    const bool is_utf8 = "\xC2\xC3\xE2"sv.find(next[0]) != next.npos && Utf8CharacterSize(next) > 0;
    if (is_run || is_utf8) return at;
  }
  return bytes.size();
}

std::optional<std::string> EncodingOfStart(std::string_view start) {
  if (start.starts_with("\xEF\xBB\xBF")) return "UTF-8";
  if (start.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF")) return "UTF-16BE";
  if (start.size() < 4) return std::nullopt;
  if (start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0) return "UTF-16LE";
  if (start[0] == 0 && start[1] != 0 && start[2] == 0 && start[3] != 0) return "UTF-16BE";
  return std::nullopt;
}

}  // namespace

TextDecoder::TextDecoder(std::optional<std::string> encoding) {
  arrow::util::InitializeUTF8();
  if (encoding) Use(*std::move(encoding));
}

void TextDecoder::Use(std::string encoding) {
  const std::string lower = AsciiLower(encoding);
  if (lower != "utf-8" && lower != "utf8") {
    // iconv takes no name for the locale's encoding, and "//IGNORE" for dropping characters.
    const bool is_name = !lower.empty() && lower.find('/') == std::string::npos;
    const auto failed = reinterpret_cast<iconv_t>(-1);
    const iconv_t converter = is_name ? iconv_open("UTF-8", encoding.c_str()) : failed;
    if (converter == failed) {
      throw InputError(Cat("'", encoding, "' is not an encoding that this system knows. Use a ",
                           "name such as utf-8, latin1, windows-1251 or shift_jis."));
    }
    converter_.reset(converter);
  }
  encoding_ = std::move(encoding);
}

bool TextDecoder::Decode(std::string_view bytes, bool last, std::string& text) {
  std::string joined = std::exchange(held_back_, {});
  if (!joined.empty()) bytes = joined.append(bytes);
  if (std::exchange(at_start_, false) && !encoding_) {
    if (auto marked = EncodingOfStart(bytes)) Use(*std::move(marked));
  }
  if (!encoding_) {
    const size_t ascii = AsciiLength(bytes);
    text += bytes.substr(0, ascii);
    bytes.remove_prefix(ascii);
    if (bytes.empty() || (bytes.size() < kLongestCharacter && !last)) {
      held_back_ = bytes;
      return true;
    }
    assumed_western_ = Utf8CharacterSize(bytes) == 0;
    Use(assumed_western_ ? "Windows-1252" : "UTF-8");
  }
  if (!Convert(bytes, text)) return false;
  held_back_ = bytes;
  return bytes.empty() || !last;
}

bool TextDecoder::Convert(std::string_view& bytes, std::string& text) {
  if (!converter_) {
    const size_t valid = Utf8Length(bytes);
    text += bytes.substr(0, valid);
    bytes.remove_prefix(valid);
    return bytes.size() < kLongestCharacter;
  }
  const size_t plausible = assumed_western_ ? WesternLength(bytes) : bytes.size();
  const bool all_plausible = plausible == bytes.size();
  char* in = const_cast<char*>(bytes.data());
  size_t in_left = plausible;
  int error = E2BIG;
  while (error == E2BIG) {
    size_t out_left = (2 * in_left) + 16;
    text.resize(text.size() + out_left);
    char* out = text.data() + text.size() - out_left;
    const size_t result =
        iconv(static_cast<iconv_t>(converter_.get()), &in, &in_left, &out, &out_left);
    error = result == static_cast<size_t>(-1) ? errno : 0;
    text.resize(text.size() - out_left);
  }
  bytes.remove_prefix(plausible - in_left);
  return all_plausible && error != EILSEQ;
}

}  // namespace intarsia::input
