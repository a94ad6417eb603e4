// The text of errors, warnings and notes, with the remedies that it names as data.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>

namespace intarsia {

// A call to make, an option to give, or a call with an option. Each face of the library, such as
// the command, has its own words for it.
struct Remedy {
  std::string operation;  // "fold"
  std::string option;     // "mode"
  std::string value;      // A literal, with its quotes if it is text.

  // As a Message has it: fold(), mode="rewrite" or upgrade(index_column=...).
  std::string Spelling() const;
};

struct Message : std::string {
  Message() = default;
  Message(std::string text) : std::string(std::move(text)) {}
  Message(const char* text) : std::string(text) {}

  std::map<size_t, Remedy> remedies;  // By where their spellings begin.
};

}  // namespace intarsia
