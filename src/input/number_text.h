// Numbers as people write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace intarsia::input {

struct PlainNumber {
  std::string_view text;  // As C writes it: "-1234.5e3", "nan", "inf".
  bool is_whole;          // It has only a sign and digits.
  bool has_mark;          // The cell had a point or a comma, in either role.
};

// Takes `decimal` for the decimal mark, and the other mark, a space or an apostrophe for a
// separator of thousands. The result lies in `cell` if that was plain already, else in `scratch`.
std::optional<PlainNumber> ParseNumber(std::string_view cell, char decimal, std::string& scratch);

// Whether a number would not give the cell back: 007, +4930123456, 30 digits, or 1e999.
bool IsCode(std::string_view cell, const PlainNumber& number);

// Whether it is a 64-bit integer that a double would round.
bool NeedsInteger(const PlainNumber& number);

// Nothing if it is out of the type's range.
template <typename Float>
std::optional<Float> ToFloat(const PlainNumber& number);

}  // namespace intarsia::input
