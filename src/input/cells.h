// One column of a block of text, and the words that stand for nothing or for a truth value.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace intarsia::input {

// What the format itself says about the cells.
enum class CellSyntax {
  kDelimited,
  kJsonString,   // All are strings.
  kJsonLiteral,  // Some are numbers or truth values.
  kJsonNested,   // All are arrays or objects.
};

struct Cells {
  // A null has no data, which tells it from empty text.
  std::vector<std::string_view> text;
  std::span<const int64_t> lines;
  CellSyntax syntax = CellSyntax::kDelimited;

  // Makes null every cell that is one of `words`.
  void Clear(const std::vector<std::string>& words);
};

std::string_view TrimBeyondDigits(std::string_view cell);

// Without spaces around it, no-break ones included.
inline std::string_view TrimCell(std::string_view cell) {
  if (!cell.empty() && IsDigit(cell.front()) && IsDigit(cell.back())) return cell;
  return TrimBeyondDigits(cell);
}

// NA, NULL and the like, which are null in columns that are not text.
bool IsNullWord(std::string_view cell);

// How surely a word is a truth value: NO may be Norway, and F a grade.
enum class Certainty { kInBooleanColumn, kBesideOthers, kAlways };
struct BooleanWord {
  bool value;
  Certainty certainty;
};
std::optional<BooleanWord> ParseBoolean(std::string_view cell);

}  // namespace intarsia::input
