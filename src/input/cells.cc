#include "input/cells.h"

#include <algorithm>
#include <array>

namespace intarsia::input {

void Cells::Clear(const std::vector<std::string>& words) {
  for (const std::string& word : words) std::ranges::replace(text, word, std::string_view());
}

std::string_view TrimBeyondDigits(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  for (;;) {
    if (cell.starts_with(' ') || cell.starts_with('\t')) {
      cell.remove_prefix(1);
    } else if (cell.ends_with(' ') || cell.ends_with('\t')) {
      cell.remove_suffix(1);
    } else if (cell.starts_with(kNoBreakSpace)) {
      cell.remove_prefix(kNoBreakSpace.size());
    } else if (cell.ends_with(kNoBreakSpace)) {
      cell.remove_suffix(kNoBreakSpace.size());
    } else {
      return cell;
    }
  }
}

bool IsNullWord(std::string_view cell) {
  if (cell.empty()) return true;
  if (IsDigit(cell.back())) return false;
  static constexpr std::array<std::string_view, 11> kWords = {
      "na", "n/a", "n.a.", "#n/a", "<na>", "null", "(null)", "none", "nil", "nat", "\\n"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return IsWord(cell, word); });
}

std::optional<BooleanWord> ParseBoolean(std::string_view cell) {
  using enum Certainty;
  struct Pair {
    std::string_view yes;
    std::string_view no;
    Certainty of_yes;
    Certainty of_no;
  };
  // Spreadsheets write truth values in their user's language.
  static constexpr std::array<Pair, 9> kPairs = {{
      {"true", "false", kAlways, kAlways},
      {"yes", "no", kAlways, kBesideOthers},
      {"wahr", "falsch", kAlways, kAlways},
      {"vrai", "faux", kAlways, kAlways},
      {"verdadero", "falso", kAlways, kAlways},
      {"1", "0", kInBooleanColumn, kInBooleanColumn},
      {"t", "f", kInBooleanColumn, kInBooleanColumn},
      {"y", "n", kInBooleanColumn, kInBooleanColumn},
      {"on", "off", kInBooleanColumn, kInBooleanColumn},
  }};
  for (const Pair& pair : kPairs) {
    if (IsWord(cell, pair.yes)) return BooleanWord{true, pair.of_yes};
    if (IsWord(cell, pair.no)) return BooleanWord{false, pair.of_no};
  }
  return std::nullopt;
}

}  // namespace intarsia::input
