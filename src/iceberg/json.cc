#include "iceberg/json.h"

namespace intarsia {
namespace {

// A schema of 64 levels takes three levels of JSON for each.
constexpr int kMaxJsonDepth = 512;

class Splitter {
 public:
  explicit Splitter(std::string_view text) : text_(text) {}

  // Calls `part` at the start of each comma-separated part, until it returns false.
  template <typename Part>
  void ForEachPart(char open, char close, Part&& part) {
    Expect(open);
    if (Peek() != close) {
      do {
        if (!part()) return;
      } while (Accept(','));
    }
    Expect(close);
    if (!Trim(text_.substr(at_)).empty()) throw Malformed("text follows the end of its JSON");
  }

  std::string_view Key() {
    if (Peek() != '"') throw Malformed("it is not valid JSON");
    const std::string_view key = Value();
    Expect(':');
    return key;
  }

  std::string_view Value() {
    const char first = Peek();
    const size_t begin = at_;
    if (first != '"' && first != '{' && first != '[') {
      at_ = std::min(text_.size(), text_.find_first_of(",]} \t\r\n", at_));
      if (at_ == begin) throw Malformed("it is not valid JSON");
      return text_.substr(begin, at_ - begin);
    }
    int depth = 0;
    do {
      const char c = Next();
      if (c == '"') SkipString();
      if (c == '}' || c == ']') --depth;
      if ((c == '{' || c == '[') && ++depth > kMaxJsonDepth) {
        throw Malformed("its JSON is nested too deeply");
      }
    } while (depth > 0);
    return text_.substr(begin, at_ - begin);
  }

 private:
  char Next() {
    if (at_ == text_.size()) throw Malformed("its JSON ends too early");
    return text_[at_++];
  }

  char Peek() {
    char c = Next();
    while (c == ' ' || c == '\n' || c == '\t' || c == '\r') c = Next();
    --at_;
    return c;
  }

  bool Accept(char c) { return Peek() == c && Next() == c; }

  void Expect(char c) {
    if (!Accept(c)) throw Malformed("it is not valid JSON");
  }

  // Strings are most of a metadata file. A quote ends one unless an odd number of backslashes
  // precede it.
  void SkipString() {
    for (bool is_escaped = true; is_escaped;) {
      at_ = std::min(text_.find('"', at_), text_.size());
      is_escaped = false;
      for (size_t before = at_ - 1; text_[before] == '\\'; --before) is_escaped = !is_escaped;
      Next();
    }
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

Json ParseJson(std::string_view text) {
  // The parser takes any depth, but copying and writing a document recurse.
  // It also passes over a byte order mark, behind which that depth must not hide.
  Splitter(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)).Value();
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) throw Malformed("it is not valid JSON");
  return value;
}

const Json& Member(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) throw Malformed(Cat("'", key, "' is missing"));
  return *found;
}

const Json::array_t& AsArray(const Json& value, std::string_view what) {
  if (!value.is_array()) throw Malformed(Cat("'", what, "' is not a list"));
  return value.get_ref<const Json::array_t&>();
}

const Json::array_t& GetArray(const Json& object, const char* key) {
  static const Json::array_t kEmpty;
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? kEmpty : AsArray(*found, key);
}

std::string Dump(const Json& value) {
  try {
    return value.dump();
  } catch (const Json::type_error&) {
    throw InputError("A name, path or property is not valid UTF-8.");
  }
}

JsonText::JsonText(std::string text)
    : owner_(std::make_shared<const std::string>(std::move(text))), view_(*owner_) {}

std::vector<std::pair<std::string, JsonText>> JsonText::Members() const {
  std::vector<std::pair<std::string, JsonText>> members;
  Splitter splitter(view_);
  splitter.ForEachPart('{', '}', [&] {
    auto key = ParseJson(splitter.Key()).get<std::string>();
    members.emplace_back(std::move(key), JsonText(owner_, splitter.Value()));
    return true;
  });
  return members;
}

std::vector<JsonText> JsonText::Elements() const {
  std::vector<JsonText> elements;
  if (view_ == "null") return elements;
  Splitter splitter(view_);
  splitter.ForEachPart('[', ']', [&] {
    elements.push_back(JsonText(owner_, splitter.Value()));
    return true;
  });
  return elements;
}

std::optional<int64_t> JsonText::IntegerMember(std::string_view key) const {
  std::optional<int64_t> found;
  Splitter splitter(view_);
  splitter.ForEachPart('{', '}', [&] {
    const std::string_view quoted = splitter.Key();
    const std::string_view value = splitter.Value();
    if (quoted.substr(1, quoted.size() - 2) != key) return true;
    found = ParseInteger(value);
    return false;
  });
  return found;
}

}  // namespace intarsia
