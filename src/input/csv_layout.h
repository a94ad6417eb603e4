// Finding the table in a file of delimited text.
#pragma once

#include <arrow/csv/options.h>

#include <cstdint>
#include <string>
#include <vector>

#include "input/column_names.h"
#include "input/text_file.h"
#include "intarsia/read_file.h"

namespace intarsia::input {

struct CsvLayout {
  arrow::csv::ParseOptions syntax;
  std::vector<std::string> names;
  size_t width = 0;  // The cells of each row, with empty ones after the last name.
  int64_t data_line = 1;
  int64_t header_line = 0;
  int64_t doubtful_title_line = 0;  // One above the header that has as many cells as a row.
};

// Judges by the first lines. A line of `expected` names is the header, whatever else it looks
// like. Throws Unreadable unless the lines that it passes over are plainly not rows.
CsvLayout FindCsvLayout(TextFile& file, const ReadFileOptions& options,
                        const ColumnNames& expected);

[[noreturn]] void RefuseOpenQuote(int64_t line);

// Whether the first row of the text has more cells than a table may have columns. Arrow's parser
// would take ten times the line's memory to find out.
bool HasTooManyCells(std::string_view text, const arrow::csv::ParseOptions& syntax);
[[noreturn]] void RefuseTooManyCells(int64_t line);

// A cell without the spaces around it, unless it is in quotes. An empty one is then null.
std::string_view CsvCell(const uint8_t* data, uint32_t size, bool quoted);

}  // namespace intarsia::input
