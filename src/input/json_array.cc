#include "input/json_array.h"

#include "input/unreadable.h"

namespace intarsia::input {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

[[noreturn]] void ThrowCutOff() { throw Unreadable("It ends before its JSON array does"); }

}  // namespace

bool JsonArray::Begins(std::string_view text) {
  const size_t first = text.find_first_not_of(kJsonSpace);
  if (first == text.npos || text[first] != '[') return false;
  const size_t second = text.find_first_not_of(kJsonSpace, first + 1);
  return second != text.npos && (text[second] == '{' || text[second] == ']');
}

void JsonArray::Take(size_t size) {
  file_.Consume(size, CountLineEnds(file_.text().substr(0, size)));
}

std::optional<char> JsonArray::Peek() {
  while (!file_.text().empty()) {
    const size_t spaces = file_.text().find_first_not_of(kJsonSpace);
    if (spaces == 0) return file_.text()[0];
    Take(std::min(spaces, file_.text().size()));
  }
  return std::nullopt;
}

JsonArray::Item JsonArray::TakeObject() {
  Item item{.line = file_.line()};
  bool is_in_string = false;
  int64_t depth = 0;
  do {
    const std::string_view text = file_.text();
    if (text.empty()) ThrowCutOff();
    size_t size = 0;
    do {
      const char next = text[size++];
      if (is_in_string && next == '\\' && size < text.size()) ++size;
      is_in_string ^= next == '"';
      if (!is_in_string) depth += next == '{' ? 1 : next == '}' ? -1 : 0;
    } while (depth > 0 && size < text.size());
    item.text += text.substr(0, size);
    Take(size);
    if (item.text.size() > kMaxLineBytes)
      throw Unreadable(
          Cat("The object on line ", item.line, " is longer than the limit of 64 MiB"));
  } while (depth > 0);
  return item;
}

std::optional<JsonArray::Item> JsonArray::Next() {
  if (has_ended_) return std::nullopt;
  const bool is_first = !std::exchange(has_begun_, true);
  if (is_first && Peek()) Take(1);
  if (Peek() == ']') {
    Take(1);
    has_ended_ = true;
    if (!Peek()) return std::nullopt;
    throw Unreadable(Cat("Line ", file_.line(), " goes on after the end of the JSON array. ",
                         "A file must hold one array, or one object on each line"));
  }
  const bool has_comma = Peek() == ',';
  if (has_comma) Take(1);
  if (!Peek()) ThrowCutOff();
  if (Peek() == '{' && has_comma != is_first) return TakeObject();
  throw Unreadable(
      Cat("On line ", file_.line(), ", the JSON array goes on with ",
          Shown(file_.text().substr(0, std::min<size_t>(80, file_.text().find_first_of("\r\n")))),
          ". Its items must be objects, with commas between them"));
}

}  // namespace intarsia::input
