// What a column's cells look like, gathered over a whole file.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/arrays.h"
#include "input/cells.h"

namespace intarsia::input {

enum class CellKind { kNull, kNumber, kTime, kClock, kBoolean, kText, kNested };
inline constexpr size_t kCellKinds = 7;

// The first cell that showed something, for messages.
struct Witness {
  int64_t line = 0;
  std::string text;

  explicit operator bool() const { return line > 0; }
  void Note(int64_t cell_line, std::string_view cell) {
    if (line == 0) *this = {cell_line, std::string(cell.substr(0, 256))};
  }
};

// The evidence on rival ways to read cells: the decimal marks, or the orders of a date.
struct Readings {
  std::array<Witness, 3> against;
  Witness open;  // A cell whose value depends on the choice.
};
inline constexpr std::string_view kDecimalMarks = ".,";  // In the order of `against`.

// The facts that decide a column's type, which add up over files.
struct CellTraits {
  std::array<int64_t, kCellKinds> counts = {};
  bool null_words = false;
  bool beyond_json_strings = false;
  bool codes = false;
  bool needs_integer = false;
  bool sure_boolean = false;
  bool time_of_day = false;
  bool offsets = false;
  bool nanoseconds = false;

  int64_t count(CellKind kind) const { return counts[static_cast<size_t>(kind)]; }
  int64_t values() const;
  void Add(const CellTraits& other);
};

struct CellSurvey {
  CellTraits traits;
  std::array<Witness, kCellKinds> first;
  Witness last;
  std::array<bool, 2> fractions = {};  // With each decimal mark.
  Readings decimal_marks;
  Witness open_point;  // 1.234, which is less doubtful than 1,234.
  Readings date_orders;
  ArrowType nested = arrow::null();  // What fits the JSON arrays and objects; null if nothing does.

  void Add(const Cells& cells);
  // The same for cells on these lines that are all absent.
  void AddNulls(std::span<const int64_t> lines);
};

CellKind KindOf(std::string_view cell);

}  // namespace intarsia::input
