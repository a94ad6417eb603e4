// Saying what is wrong with a user's file.
#pragma once

#include <arrow/result.h>
#include <parquet/exception.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia::input {

// Whoever knows the file's name turns it into an InputError, with NamingTheFile.
struct Unreadable : std::runtime_error {
  explicit Unreadable(Message why) : std::runtime_error(why), message(std::move(why)) {}
  Message message;
};

template <typename T>
T OrUnreadable(arrow::Result<T> result) {
  if (!result.ok()) throw Unreadable(result.status().message());
  return std::move(result).ValueUnsafe();
}

template <typename Body>
auto NamingTheFile(const std::string& path, Body&& body) {
  const auto named = [&](const Message& cause) {
    return InputError(Cat("Cannot read ", path, ". ", cause, cause.ends_with('.') ? "" : "."),
                      path);
  };
  try {
    return body();
  } catch (const Unreadable& cause) {
    throw named(cause.message);
  } catch (const SchemaMismatchError& cause) {
    throw named(cause.message());
  } catch (const parquet::ParquetException& cause) {
    throw named(cause.what());
  }
}

// The start of a cell, in quotes.
inline std::string Shown(std::string_view text) {
  const std::string_view start = Utf8Prefix(text, 60);
  std::string shown = Cat("'", start, start.size() < text.size() ? "...'" : "'");
  std::ranges::replace(shown, '\0', '?');  // It would end the message.
  return shown;
}

// "On line 7, column 'temp' holds '1,234'"
inline std::string CellAt(int64_t line, std::string_view column, std::string_view text) {
  return Cat("On line ", line, ", column '", column, "' holds ", Shown(text));
}

}  // namespace intarsia::input
