#include "input/number_text.h"

#include <arrow/util/value_parsing.h>

#include <array>
#include <cmath>

#include "base/calendar.h"
#include "base/text.h"
#include "input/cells.h"

namespace intarsia::input {
namespace {

size_t LeadingDigits(std::string_view text) {
  size_t count = 0;
  while (count < text.size() && IsDigit(text[count])) ++count;
  return count;
}

bool MoveDigits(std::string_view& text, std::string& out) {
  const size_t count = LeadingDigits(text);
  out += text.substr(0, count);
  text.remove_prefix(count);
  return count > 0;
}

void MoveSign(std::string_view& text, std::string& out) {
  constexpr std::string_view kMinusSign = "\u2212";
  const bool typographic = text.starts_with(kMinusSign);
  if (typographic || text.starts_with('-')) {
    out += '-';
    text.remove_prefix(typographic ? kMinusSign.size() : 1);
  } else if (text.starts_with('+')) {
    text.remove_prefix(1);
  }
}

std::string_view GroupSeparator(std::string_view text, char decimal) {
  static constexpr std::array<std::string_view, 8> kSeparators = {
      ",", ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
  for (const std::string_view separator : kSeparators) {
    if (separator[0] != decimal && text.starts_with(separator)) return separator;
  }
  return {};
}

// The groups that follow the first. All have three digits, or as in India, all but the last two.
bool MoveGroups(std::string_view& text, std::string_view separator, std::string& out) {
  size_t inner = 0;
  for (;;) {
    text.remove_prefix(separator.size());
    const size_t count = LeadingDigits(text);
    MoveDigits(text, out);
    if (!text.starts_with(separator)) return count == 3;
    if (inner == 0) inner = count == 2 && separator == "," ? 2 : 3;
    if (count != inner) return false;
  }
}

std::optional<PlainNumber> Rewrite(std::string_view text, char decimal, std::string& out) {
  out.clear();
  MoveSign(text, out);
  if (IsWord(text, "nan")) return PlainNumber{"nan", false, false};
  if (IsWord(text, "inf") || IsWord(text, "infinity"))
    return PlainNumber{out += "inf", false, false};

  const size_t leading = LeadingDigits(text);
  const bool may_group = leading >= 1 && leading <= 3 && text[0] != '0';
  MoveDigits(text, out);
  const std::string_view separator = may_group ? GroupSeparator(text, decimal) : "";
  if (!separator.empty() && !MoveGroups(text, separator, out)) return std::nullopt;

  const bool has_fraction = text.starts_with(decimal);
  if (has_fraction) {
    text.remove_prefix(1);
    out += '.';
  }
  if (!(has_fraction && MoveDigits(text, out)) && leading == 0) return std::nullopt;

  const bool has_exponent = separator.empty() && (text.starts_with('e') || text.starts_with('E'));
  if (has_exponent) {
    text.remove_prefix(1);
    MoveSign(text, out += 'e');
    if (!MoveDigits(text, out)) return std::nullopt;
  }
  if (!text.empty()) return std::nullopt;
  return PlainNumber{out, !has_fraction && !has_exponent,
                     has_fraction || separator == "," || separator == "."};
}

}  // namespace

std::optional<PlainNumber> ParseNumber(std::string_view cell, char decimal, std::string& scratch) {
  std::string_view rest = cell.substr(cell.starts_with('-') ? 1 : 0);
  if (const size_t whole = LeadingDigits(rest); whole > 0) {
    rest.remove_prefix(whole);
    if (rest.empty()) return PlainNumber{cell, true, false};
    if (decimal == '.' && rest[0] == '.' && LeadingDigits(rest.substr(1)) == rest.size() - 1) {
      return PlainNumber{cell, false, true};
    }
    if (rest[0] == '-' || rest[0] == '/' || rest[0] == ':') return std::nullopt;
  }
  return Rewrite(cell, decimal, scratch);
}

bool IsCode(std::string_view cell, const PlainNumber& number) {
  if (cell.size() > 1 && cell[0] == '0' && IsDigit(cell[1])) return true;
  if (!number.is_whole) {
    const bool may_overflow = cell.size() > 38 || number.text.find('e') != std::string_view::npos;
    return may_overflow && !ToFloat<double>(number);
  }
  const bool is_telephone = cell[0] == '+' && !number.has_mark && number.text.size() >= 8;
  return is_telephone || (number.text.size() > 18 && !ParseInteger(number.text));
}

bool NeedsInteger(const PlainNumber& number) {
  if (!number.is_whole || number.text.size() < 16) return false;
  const auto value = ParseInteger(number.text);
  return value && static_cast<Int128>(static_cast<double>(*value)) != *value;
}

template <typename Float>
std::optional<Float> ToFloat(const PlainNumber& number) {
  const std::string_view text = number.text;
  Float value = 0;
  if (!arrow::internal::StringToFloat(text.data(), text.size(), '.', &value)) return std::nullopt;
  if (std::isinf(value) && !text.ends_with("inf")) return std::nullopt;
  if (value == 0 && text.find_first_of("123456789") < text.find('e')) return std::nullopt;
  return value;
}

template std::optional<float> ToFloat(const PlainNumber&);
template std::optional<double> ToFloat(const PlainNumber&);

}  // namespace intarsia::input
