#include "input/csv_values.h"

#include <arrow/compute/cast.h>
#include <arrow/csv/converter.h>

#include <algorithm>

#include "input/source_file.h"

namespace intarsia {
namespace {

arrow::csv::ConvertOptions CellOptions(bool is_text) {
  arrow::csv::ConvertOptions options;
  // NA is a fine name for a station, and "" in quotes is text of no length.
  options.null_values = {""};
  if (!is_text) options.null_values = {"", "NA", "N/A", "NULL", "null"};
  options.strings_can_be_null = true;
  options.quoted_strings_can_be_null = !is_text;
  options.true_values = {"true", "True", "TRUE", "1"};
  options.false_values = {"false", "False", "FALSE", "0"};
  return options;
}

arrow::Result<ArrayPtr> ConvertCells(const CsvBlock& block, int32_t column, const ArrowType& type) {
  static const auto kText = CellOptions(true);
  static const auto kOther = CellOptions(false);
  const auto& options = arrow::is_base_binary_like(type->id()) ? kText : kOther;
  ARROW_ASSIGN_OR_RAISE(const auto converter, arrow::csv::Converter::Make(type, options));
  return converter->Convert(block, column);
}

// Whether a number would not give the cell back: 007, 0x1F, or more digits than a double keeps.
bool IsCode(std::string_view cell, bool as_double) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (cell.size() > 1 && cell[0] == '0' &&
      (is_digit(cell[1]) || cell[1] == 'x' || cell[1] == 'X')) {
    return true;
  }
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return as_double && cell.size() > 18 && std::ranges::all_of(cell, is_digit);
}

bool CellsFit(const CsvBlock& block, int32_t column, const ArrowType& type) {
  if (!ConvertCells(block, column, type).ok()) return false;
  if (!arrow::is_numeric(type->id())) return true;
  bool has_code = false;
  const bool as_double = type->id() == arrow::Type::DOUBLE;
  const auto visited = block.VisitColumn(column, [&](const uint8_t* cell, uint32_t size, auto...) {
    has_code = has_code || IsCode({reinterpret_cast<const char*>(cell), size}, as_double);
    return arrow::Status::OK();
  });
  return visited.ok() && !has_code;
}

}  // namespace

ArrowType WidenCsvType(const ArrowType& so_far, const CsvBlock& block, int32_t column) {
  using arrow::TimeUnit;
  static const std::vector<ArrowType> kNarrowestFirst = {arrow::int64(),
                                                         arrow::float64(),
                                                         arrow::boolean(),
                                                         arrow::date32(),
                                                         arrow::time64(TimeUnit::MICRO),
                                                         arrow::timestamp(TimeUnit::MICRO),
                                                         arrow::timestamp(TimeUnit::MICRO, "UTC"),
                                                         arrow::timestamp(TimeUnit::NANO),
                                                         arrow::timestamp(TimeUnit::NANO, "UTC")};
  if (so_far->id() == arrow::Type::STRING || CellsFit(block, column, so_far)) return so_far;
  for (const ArrowType& type : kNarrowestFirst) {
    if (!CellsFit(block, column, type)) continue;
    const ArrowType common = CommonType(so_far, type);
    return common ? common : arrow::utf8();
  }
  return arrow::utf8();
}

ArrayPtr ParseCsvColumn(const CsvBlock& block, int32_t column, const ArrowType& type) {
  auto cells = ConvertCells(block, column, type);
  if (cells.status().IsNotImplemented()) {
    auto nulls = ConvertCells(block, column, arrow::null());
    cells = nulls.ok() ? std::move(nulls) : ConvertCells(block, column, arrow::utf8());
  } else if (!cells.ok() && arrow::is_integer(type->id())) {
    // pandas writes 7.0 for an integer once its column has a gap. A decimal reads that exactly.
    const auto exact = ConvertCells(block, column, arrow::decimal128(38, 9));
    auto whole = exact.ok() ? arrow::compute::Cast(**exact, type) : exact;
    if (whole.ok()) cells = std::move(whole);
  }
  return OrUnreadable(std::move(cells));
}

}  // namespace intarsia
