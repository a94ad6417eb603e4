// JSON documents, and JSON text that is split into parts but not parsed until it is needed.
#pragma once

#include <nlohmann/json.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace intarsia {

using Json = nlohmann::json;

// These throw Malformed.
Json ParseJson(std::string_view text);
const Json& Member(const Json& object, const char* key);

template <typename T>
T As(const Json& value, std::string_view what) {
  bool fits = false;
  if constexpr (std::is_same_v<T, bool>) {
    fits = value.is_boolean();
  } else if constexpr (std::is_integral_v<T>) {
    fits = value.is_number_unsigned()
               ? std::in_range<T>(value.get<uint64_t>())
               : value.is_number_integer() && std::in_range<T>(value.get<int64_t>());
  } else {
    fits = value.is_string();
  }
  if (!fits) throw Malformed(Cat("'", what, "' has a value of the wrong kind"));
  return value.get<T>();
}

template <typename T>
T Get(const Json& object, const char* key) {
  return As<T>(Member(object, key), key);
}

template <typename T>
std::optional<T> GetOptional(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return As<T>(*found, key);
}

const Json::array_t& AsArray(const Json& value, std::string_view what);
// Empty if the member is absent or null.
const Json::array_t& GetArray(const Json& object, const char* key);

// Throws InputError for text that is not UTF-8.
std::string Dump(const Json& value);

// A part of a larger text, which it keeps alive. Copies are cheap.
class JsonText {
 public:
  explicit JsonText(std::string text);

  std::string_view view() const { return view_; }
  Json Parse() const { return ParseJson(view_); }

  // These find where the parts begin and end, and throw Malformed if they cannot.
  std::vector<std::pair<std::string, JsonText>> Members() const;
  std::vector<JsonText> Elements() const;
  std::optional<int64_t> IntegerMember(std::string_view key) const;

 private:
  JsonText(std::shared_ptr<const std::string> owner, std::string_view view)
      : owner_(std::move(owner)), view_(view) {}

  std::shared_ptr<const std::string> owner_;
  std::string_view view_;
};

}  // namespace intarsia
