// The cells of a file of delimited text, split by Arrow's parser.
#pragma once

#include <arrow/csv/parser.h>

#include <memory>

#include "input/cell_reader.h"
#include "input/csv_layout.h"
#include "input/text_file.h"

namespace intarsia::input {

// Passes over blank rows, and refuses any other that does not have the layout's cells.
class CsvReader : public CellReader {
 public:
  CsvReader(TextFile& file, CsvLayout layout);

  size_t Next() override;
  const std::vector<std::string>& names() const override { return layout_.names; }
  Cells Column(size_t column) const override;

 private:
  // A row of another width, which the parser leaves out.
  struct OddRow {
    int64_t position;  // Among all rows of the block.
    int32_t cells;
    std::string text;
  };

  std::string_view ParseBlock();
  int64_t NumberLines(std::string_view text);
  void FindBlankRows();
  void RequireEmptyEnds() const;
  [[noreturn]] void RefuseWidth(int64_t line, size_t cells, std::string_view text) const;
  template <typename Visit>
  void VisitCells(size_t column, Visit&& visit) const;

  TextFile& file_;
  CsvLayout layout_;
  std::unique_ptr<arrow::csv::BlockParser> block_;
  std::vector<OddRow> odd_rows_;
  std::vector<bool> blank_;     // For each parsed row.
  std::vector<int64_t> lines_;  // For each row that is not blank.
};

}  // namespace intarsia::input
