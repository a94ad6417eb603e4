#include "input/cell_survey.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "base/time_text.h"
#include "input/common_type.h"
#include "input/number_text.h"

namespace intarsia::input {
namespace {

// 192.168.100.200 is not a number with points between its thousands.
bool IsNetworkAddress(std::string_view cell) {
  if (std::ranges::count(cell, '.') != 3) return false;
  return std::ranges::all_of(Split(cell, '.'), [](const std::string& part) {
    return ParseInteger(part).value_or(256) < 256;
  });
}

// Surveys the cells of one block. Each Add function returns whether the cell is of its kind.
class Surveyor {
 public:
  Surveyor(CellSurvey& survey, CellSyntax syntax) : survey_(survey), syntax_(syntax) {}

  CellKind Add(int64_t line, std::string_view cell) {
    if (cell.data() == nullptr) return CellKind::kNull;
    if (syntax_ == CellSyntax::kJsonNested) {
      if (survey_.nested) survey_.nested = WidenToJson(survey_.nested, cell);
      return CellKind::kNested;
    }
    if (AddNumber(line, cell)) return CellKind::kNumber;
    if (IsNullWord(cell)) {
      survey_.traits.null_words = true;
      return CellKind::kNull;
    }
    if (AddTime(line, cell)) return CellKind::kTime;
    if (const auto nanos = ParseTimeOfDay(cell); nanos && *nanos % 1000 == 0)
      return CellKind::kClock;
    const auto boolean = ParseBoolean(cell);
    if (!boolean || boolean->certainty == Certainty::kInBooleanColumn) return CellKind::kText;
    survey_.traits.sure_boolean |= boolean->certainty == Certainty::kAlways;
    return CellKind::kBoolean;
  }

 private:
  bool AddNumber(int64_t line, std::string_view cell) {
    const auto with_point = ParseNumber(cell, '.', scratch_[0]);
    if (with_point && (!with_point->has_mark || syntax_ == CellSyntax::kJsonLiteral)) {
      survey_.fractions[0] |= !with_point->is_whole;
      survey_.fractions[1] |= !with_point->is_whole;
      return AddDigits(cell, *with_point);
    }
    Readings& marks = survey_.decimal_marks;
    if (with_point && marks.against[1]) {  // The comma is ruled out, and trying it is slow.
      survey_.fractions[0] |= !with_point->is_whole;
      return AddDigits(cell, *with_point);
    }
    const bool has_mark = with_point || cell.find(',') != cell.npos || cell.find('.') != cell.npos;
    const auto with_comma = has_mark ? ParseNumber(cell, ',', scratch_[1]) : std::nullopt;
    if (!with_point && (!with_comma || IsNetworkAddress(cell))) return false;
    if (with_point && with_comma) {
      (with_comma->is_whole ? survey_.open_point : marks.open).Note(line, cell);
    } else {
      marks.against[with_point ? 1 : 0].Note(line, cell);
    }
    survey_.fractions[0] |= with_point && !with_point->is_whole;
    survey_.fractions[1] |= with_comma && !with_comma->is_whole;
    return AddDigits(cell, with_point ? *with_point : *with_comma);
  }

  bool AddDigits(std::string_view cell, const PlainNumber& number) {
    survey_.traits.codes |= IsCode(cell, number);
    survey_.traits.needs_integer |= NeedsInteger(number);
    return true;
  }

  bool AddTime(int64_t line, std::string_view cell) {
    const auto time = ParseWrittenTime(cell);
    if (!time) return false;
    const bool settled = time->layout == WrittenTime::Layout::kSettled;
    if (!(settled ? time->Day({}).has_value() : AddOrders(line, cell, *time))) return false;
    survey_.traits.time_of_day |= time->nanos_of_day.has_value();
    survey_.traits.offsets |= time->offset_seconds.has_value();
    survey_.traits.nanoseconds |= time->nanos_of_day.value_or(0) % 1000 != 0;
    return true;
  }

  bool AddOrders(int64_t line, std::string_view cell, const WrittenTime& time) {
    Readings& orders = survey_.date_orders;
    std::array<std::optional<int64_t>, 3> days;
    std::optional<int64_t> last;
    for (size_t order = 0; order < days.size(); ++order) {
      days[order] = time.Day(static_cast<DateOrder>(order));
      if (!days[order]) continue;
      if (last && last != days[order]) orders.open.Note(line, cell);
      last = days[order];
    }
    for (size_t order = 0; last && order < days.size(); ++order) {
      if (!days[order]) orders.against[order].Note(line, cell);
    }
    return last.has_value();
  }

  CellSurvey& survey_;
  CellSyntax syntax_;
  std::array<std::string, 2> scratch_;
};

}  // namespace

int64_t CellTraits::values() const {
  return std::accumulate(counts.begin(), counts.end(), -count(CellKind::kNull));
}

void CellTraits::Add(const CellTraits& other) {
  for (size_t kind = 0; kind < kCellKinds; ++kind) counts[kind] += other.counts[kind];
  null_words |= other.null_words;
  beyond_json_strings |= other.beyond_json_strings;
  codes |= other.codes;
  needs_integer |= other.needs_integer;
  sure_boolean |= other.sure_boolean;
  time_of_day |= other.time_of_day;
  offsets |= other.offsets;
  nanoseconds |= other.nanoseconds;
}

void CellSurvey::Add(const Cells& cells) {
  traits.beyond_json_strings |= cells.syntax != CellSyntax::kJsonString;
  last = {};
  last.Note(cells.lines.back(), cells.text.back());
  // Nothing more is to be learnt about a column that is plainly text.
  if (2 * traits.count(CellKind::kText) > traits.values()) return;
  Surveyor surveyor(*this, cells.syntax);
  for (size_t row = 0; row < cells.text.size(); ++row) {
    const std::string_view cell = TrimCell(cells.text[row]);
    const auto kind = static_cast<size_t>(surveyor.Add(cells.lines[row], cell));
    if (traits.counts[kind]++ == 0) first[kind].Note(cells.lines[row], cell);
  }
}

void CellSurvey::AddNulls(std::span<const int64_t> lines) {
  constexpr auto kNull = static_cast<size_t>(CellKind::kNull);
  last.line = lines.back();
  last.text.clear();
  first[kNull].Note(lines.front(), "");
  traits.counts[kNull] += std::ssize(lines);
}

CellKind KindOf(std::string_view cell) {
  CellSurvey survey;
  return Surveyor(survey, CellSyntax::kDelimited).Add(1, TrimCell(cell));
}

}  // namespace intarsia::input
