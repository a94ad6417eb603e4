#include "input/notation.h"

#include <bit>

#include "input/unreadable.h"

namespace intarsia::input {
namespace {

// One bit for each reading that no cell has ruled out.
using Choices = unsigned;
constexpr Choices kPoint = 0b01;
constexpr Choices kComma = 0b10;

struct Evidence {
  Choices marks = kPoint | kComma;
  Choices orders = 0b111;

  void Add(const Evidence& other) {
    marks &= other.marks;
    orders &= other.orders;
  }
};

bool HoldsNumbers(const FileColumn& column) {
  const arrow::Type::type id = column.plan.type->id();
  return arrow::is_numeric(id) || arrow::is_decimal(id);
}

bool HoldsDates(const FileColumn& column) {
  const arrow::Type::type id = column.plan.type->id();
  return id == arrow::Type::TIMESTAMP || id == arrow::Type::DATE32 || id == arrow::Type::DATE64;
}

Choices RuledOut(const Readings& readings) {
  Choices out = 0;
  for (size_t i = 0; i < readings.against.size(); ++i) out |= readings.against[i] ? 1U << i : 0;
  return out;
}

Evidence EvidenceOf(const FileColumn& column) {
  Evidence evidence;
  if (HoldsNumbers(column)) evidence.marks &= ~RuledOut(column.survey.decimal_marks);
  if (HoldsDates(column)) evidence.orders &= ~RuledOut(column.survey.date_orders);
  return evidence;
}

Evidence EvidenceOf(const SourceFile& file) {
  Evidence evidence;
  for (const FileColumn& column : file.columns) evidence.Add(EvidenceOf(column));
  return evidence;
}

// The nearest evidence that leaves no choice. It may leave no reading either.
Choices Nearest(Choices column, Choices file, Choices all) {
  return std::popcount(column) <= 1 ? column : (std::popcount(file) <= 1 ? file : all);
}

[[noreturn]] void RefuseMixed(const FileColumn& column, const Readings& readings,
                              std::string_view what) {
  const auto [first, second] =
      std::minmax(readings.against[0], readings.against[1],
                  [](const Witness& a, const Witness& b) { return a.line < b.line; });
  throw Unreadable(Cat(CellAt(second.line, column.plan.name, second.text), ", but on line ",
                       first.line, " it holds ", Shown(first.text), ". Write all its ", what,
                       " in one way, or read it as text with ", Option("schema")));
}

char DecimalMark(const FileColumn& column, char delimiter, const Evidence& file,
                 const Evidence& all) {
  const CellSurvey& survey = column.survey;
  const Choices own = EvidenceOf(column).marks;
  if (own == 0) RefuseMixed(column, survey.decimal_marks, "numbers");
  if (std::has_single_bit(own)) return own == kPoint ? '.' : ',';

  const Choices near = Nearest(own, file.marks, all.marks);
  if (near == kPoint) return '.';
  // Points between thousands go with semicolons. Elsewhere 1.234 is what it is in a clean file,
  // and a neighbour's commas are enough to doubt that, but not to multiply it by a thousand.
  if (near == kComma && (delimiter == ';' || !survey.open_point)) return ',';
  const bool doubts_points = delimiter == ';' || (near & kPoint) == 0;
  const Witness& open =
      survey.decimal_marks.open || !doubts_points ? survey.decimal_marks.open : survey.open_point;
  if (!open) return '.';
  throw Unreadable(Cat(CellAt(open.line, column.plan.name, open.text), ", which may have a ",
                       "decimal mark or a separator of thousands. Set ", Option("decimal"),
                       " to the file's decimal mark, '.' or ','"));
}

DateOrder OrderOfDates(const FileColumn& column, const Evidence& file, const Evidence& all) {
  const Readings& readings = column.survey.date_orders;
  const Choices own = EvidenceOf(column).orders;
  if (own == 0) RefuseMixed(column, readings, "dates");
  const Choices near = readings.open ? Nearest(own, file.orders, all.orders) : own;
  if (!readings.open || std::has_single_bit(near)) {
    return static_cast<DateOrder>(std::countr_zero(near));
  }
  throw Unreadable(Cat(CellAt(readings.open.line, column.plan.name, readings.open.text),
                       ", where the order of day, month and year is open. Set ",
                       Option("date_order"), " to dmy, mdy or ymd"));
}

}  // namespace

void SettleNotation(std::span<SourceFile> files, const ReadFileOptions& options) {
  Evidence all;
  for (const SourceFile& file : files) all.Add(EvidenceOf(file));
  for (SourceFile& file : files) {
    const Evidence of_file = EvidenceOf(file);
    NamingTheFile(file.path, [&] {
      for (FileColumn& column : file.columns) {
        if (HoldsNumbers(column)) {
          column.plan.decimal = options.decimal ? *options.decimal
                                                : DecimalMark(column, file.delimiter, of_file, all);
        } else if (HoldsDates(column)) {
          column.plan.date_order =
              options.date_order ? *options.date_order : OrderOfDates(column, of_file, all);
        }
      }
    });
  }
}

}  // namespace intarsia::input
