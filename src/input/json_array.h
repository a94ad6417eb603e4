// Cutting a file that holds one JSON array into its items.
#pragma once

#include <optional>
#include <string>

#include "input/text_file.h"

namespace intarsia::input {

// It only finds where each item ends. Whether that is sound JSON is left to its parser.
class JsonArray {
 public:
  struct Item {
    std::string text;
    int64_t line = 0;  // Where it begins.
  };

  static bool Begins(std::string_view text);

  explicit JsonArray(TextFile& file) : file_(file) {}

  // Nothing after the last. Throws Unreadable.
  std::optional<Item> Next();

 private:
  // Skips white space. Nothing at the end of the file.
  std::optional<char> Peek();
  void Take(size_t size);
  Item TakeObject();

  TextFile& file_;
  bool has_begun_ = false;
  bool has_ended_ = false;
};

}  // namespace intarsia::input
