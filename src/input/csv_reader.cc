#include "input/csv_reader.h"

#include <algorithm>

#include "base/status.h"
#include "input/unreadable.h"

namespace intarsia::input {
namespace {

// Arrow lets text follow a closing quote, so two stray quotes would make one cell of all the rows
// between them. `text` is whole rows.
void RequireQuotesEndCells(std::string_view text, char delimiter, int64_t first_line) {
  const auto is_border = [&](char c) { return c == delimiter || c == '\n' || c == '\r'; };
  for (size_t at = text.find('"'); at != text.npos; at = text.find('"', at + 1)) {
    if (at > 0 && !is_border(text[at - 1])) continue;
    const size_t opening = at;
    at = text.find('"', at + 1);
    while (at != text.npos && text[at + 1] == '"') at = text.find('"', at + 2);
    if (at == text.npos || !is_border(text[text.find_first_not_of(' ', at + 1)])) {
      RefuseOpenQuote(first_line + CountLineEnds(text.substr(0, opening)));
    }
  }
}

bool IsBlankRow(std::string_view text, char delimiter) {
  // DOS ends a file with 0x1A.
  return text.find_first_not_of(Cat(" \t\x1a", delimiter)) == text.npos;
}

}  // namespace

CsvReader::CsvReader(TextFile& file, CsvLayout layout) : file_(file), layout_(std::move(layout)) {
  file_.SkipTo(layout_.data_line);
}

template <typename Visit>
void CsvReader::VisitCells(size_t column, Visit&& visit) const {
  size_t row = 0;
  Check(block_->VisitColumn(static_cast<int32_t>(column),
                            [&](const uint8_t* data, uint32_t size, bool quoted, bool) {
                              visit(row++, CsvCell(data, size, quoted));
                              return arrow::Status::OK();
                            }));
}

size_t CsvReader::Next() {
  lines_.clear();
  while (lines_.empty() && !file_.text().empty()) {
    const std::string_view text = ParseBlock();
    if (layout_.syntax.quoting) RequireQuotesEndCells(text, layout_.syntax.delimiter, file_.line());
    FindBlankRows();
    const int64_t lines = NumberLines(text);
    RequireEmptyEnds();
    file_.Consume(text.size(), lines);
  }
  return lines_.size();
}

// Returns the text that it took.
std::string_view CsvReader::ParseBlock() {
  arrow::csv::ParseOptions syntax = layout_.syntax;
  syntax.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    odd_rows_.push_back({row.number, row.actual_columns, std::string(row.text)});
    return arrow::csv::InvalidRowResult::Skip;
  };
  const auto most_rows = static_cast<int32_t>(std::max<size_t>(1, kMaxBlockCells / layout_.width));
  for (;;) {
    odd_rows_.clear();
    if (HasTooManyCells(file_.text(), syntax)) RefuseTooManyCells(file_.line());
    block_ = std::make_unique<arrow::csv::BlockParser>(syntax, static_cast<int32_t>(layout_.width),
                                                       /*first_row=*/0, most_rows);
    uint32_t used = 0;
    Check<Unreadable>(block_->Parse(file_.text(), &used), "Splitting it into cells failed");
    if (used > 0) return file_.text().substr(0, used);
    if (file_.text().size() > kMaxLineBytes) {
      throw Unreadable(Cat("The row on line ", file_.line(),
                           " is longer than the limit of 64 MiB, ",
                           "or a quote in it is never closed"));
    }
    if (!file_.Extend()) RefuseOpenQuote(file_.line());
  }
}

void CsvReader::FindBlankRows() {
  blank_.assign(block_->num_rows(), true);
  bool any = true;
  for (size_t column = 0; any && column < layout_.width; ++column) {
    any = false;
    VisitCells(column, [&](size_t row, std::string_view cell) {
      // In a file of one column, "" is the one way to write an empty row.
      if (layout_.width == 1 ? cell.data() != nullptr : !cell.empty()) blank_[row] = false;
      any |= blank_[row];
    });
  }
}

// Returns the number of lines in `text`, which is that of the block.
int64_t CsvReader::NumberLines(std::string_view text) {
  std::vector<int32_t> inner_ends(blank_.size());
  if (text.find('"') != text.npos && CountLineEnds(text) != block_->total_num_rows()) {
    for (size_t column = 0; column < layout_.width; ++column) {
      VisitCells(column, [&](size_t row, std::string_view cell) {
        inner_ends[row] += static_cast<int32_t>(CountLineEnds(cell));
      });
    }
  }
  int64_t line = file_.line();
  auto odd = odd_rows_.begin();
  size_t row = 0;
  for (int64_t position = 0; position < block_->total_num_rows(); ++position, ++line) {
    if (odd != odd_rows_.end() && odd->position == position) {
      if (!IsBlankRow(odd->text, layout_.syntax.delimiter))
        RefuseWidth(line, odd->cells, odd->text);
      ++odd;
    } else {
      if (!blank_[row]) lines_.push_back(line);
      line += inner_ends[row++];
    }
  }
  return line - file_.line();
}

void CsvReader::RequireEmptyEnds() const {
  for (size_t column = layout_.names.size(); column < layout_.width; ++column) {
    const Cells cells = Column(column);
    const auto filled = std::ranges::find_if_not(cells.text, &std::string_view::empty);
    if (filled == cells.text.end()) continue;
    throw Unreadable(Cat("Line ", lines_[filled - cells.text.begin()], " has ", Shown(*filled),
                         " in column ", column + 1, ", which has no name in the header"));
  }
}

void CsvReader::RefuseWidth(int64_t line, size_t cells, std::string_view text) const {
  const char delimiter = layout_.syntax.delimiter;
  const std::string shown = delimiter == '\t' ? "tabs" : Cat("'", delimiter, "'");
  throw Unreadable(Cat("Line ", line, " has ", cells, cells == 1 ? " cell" : " cells", ", not ",
                       layout_.width, ": ", Shown(text), ". Correct or remove it. If ",
                       ListNames(layout_.names), " are not the columns, set ",
                       Option("header_line"), ", or a ", Option("delimiter"), " other than ",
                       shown));
}

Cells CsvReader::Column(size_t column) const {
  Cells cells{.lines = lines_};
  cells.text.reserve(lines_.size());
  VisitCells(column, [&](size_t row, std::string_view cell) {
    if (!blank_[row]) cells.text.push_back(cell);
  });
  return cells;
}

}  // namespace intarsia::input
