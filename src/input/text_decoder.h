// Turning a file's bytes into UTF-8.
#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace intarsia::input {

// Finds UTF-16 and UTF-32 by their start. Other text is UTF-8 or Windows-1252, as its first
// character beyond ASCII shows.
class TextDecoder {
 public:
  // Throws InputError for an encoding that iconv does not know.
  explicit TextDecoder(std::optional<std::string> encoding);

  // Appends the text of the next bytes, holding back a character that they cut in two. At bytes
  // that are not in the encoding, it appends the text before them and returns false.
  [[nodiscard]] bool Decode(std::string_view bytes, bool last, std::string& text);

  std::string encoding() const { return encoding_.value_or("UTF-8"); }

 private:
  struct CloseConverter {
    void operator()(void* converter) const { iconv_close(static_cast<iconv_t>(converter)); }
  };

  void Use(std::string encoding);
  bool Convert(std::string_view& bytes, std::string& text);

  std::optional<std::string> encoding_;
  std::unique_ptr<void, CloseConverter> converter_;  // Null for UTF-8.
  bool at_start_ = true;
  bool assumed_western_ = false;
  std::string held_back_;
};

}  // namespace intarsia::input
