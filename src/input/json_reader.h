// The cells of a file of JSON Lines, or of one JSON array.
#pragma once

#include <unordered_map>

#include "input/cell_reader.h"
#include "input/json_array.h"
#include "input/text_file.h"

namespace intarsia::input {

// Each key is a column. A cell is a string's text, or any other value as it is written, so that
// numbers keep all their digits until their type is known.
class JsonReader : public CellReader {
 public:
  JsonReader(TextFile& file, bool may_be_array) : file_(file) {
    if (may_be_array && JsonArray::Begins(file.text())) array_.emplace(file);
  }

  size_t Next() override;
  const std::vector<std::string>& names() const override { return names_; }
  Cells Column(size_t column) const override;
  bool IsEmpty(size_t column) const override { return values_[column].empty(); }
  int64_t FirstLineWithout(size_t column) const override { return absent_lines_[column]; }

 private:
  class LineParser;
  struct Value {
    size_t row;
    size_t begin;  // In `text_`.
    size_t end;
    CellSyntax syntax;
  };

  // Returns false at the end of the file.
  bool ReadRow();
  void AddRow(std::string_view text, int64_t line);
  size_t ColumnOf(const std::string& name);

  TextFile& file_;
  std::optional<JsonArray> array_;
  int64_t row_ = 0;   // Of the file, from 1.
  int64_t line_ = 0;  // Where that row begins.
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> columns_;
  std::vector<std::vector<Value>> values_;  // For each column, without its nulls.
  // For each column, the last row that has its key and the first line that lacks it.
  std::vector<int64_t> last_rows_;
  std::vector<int64_t> absent_lines_;
  std::vector<size_t> never_absent_;
  int64_t first_line_ = 0;
  std::string text_;
  std::vector<int64_t> lines_;
};

}  // namespace intarsia::input
