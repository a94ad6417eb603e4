// Files as sources. docs/files.md lists the forms that are read.
#pragma once

#include <arrow/record_batch.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "intarsia/options.h"

namespace intarsia {

// How to read 03/04/05. A date that begins with four digits or names its month needs none.
enum class DateOrder { kDayMonthYear, kMonthDayYear, kYearMonthDay };

// Which instant a local time is in the hour that occurs twice when clocks go back.
enum class RepeatedHour {
  kRefuse,
  kFirst,
  kSecond,
  kInOrder,  // The earlier one that is after the row above.
};

// What is left out is worked out from the files, and refused where they leave it open.
struct ReadFileOptions {
  // Types and spellings for the file's columns, by name. Fields that the file lacks are ignored, so
  // a table's schema serves for any file that is meant for it.
  std::shared_ptr<arrow::Schema> schema;
  // Columns that identify a row. They are never null, so NA in them is a name.
  std::vector<std::string> keys;

  // Of text with no byte order mark: any name that iconv knows. Default: UTF-8.
  std::optional<std::string> encoding;
  std::optional<char> delimiter;
  bool quotes = true;                     // Whether "..." encloses a cell.
  std::optional<int64_t> header_line;     // Lines count from 1.
  std::optional<int64_t> data_line;       // Where the rows begin, if not just below the header.
  std::vector<std::string> column_names;  // For files that have no header.

  std::vector<std::string> null_values;  // Null in every column, beside the usual words.
  std::optional<char> decimal;           // '.' or ','
  std::optional<DateOrder> date_order;
  std::optional<std::string> timezone;  // Of times that have no offset, as an IANA name.
  RepeatedHour repeated_hour = RepeatedHour::kRefuse;
};

// A source that knows its length.
class FileRows : public arrow::RecordBatchReader {
 public:
  virtual int64_t row_count() const = 0;
};

// Streams a local file of delimited text, JSON Lines or Parquet, gzipped or not.
//
// Text is read twice: this call settles the types and what is ambiguous over all of it, and the
// reader converts. Failures of both are InputErrors that name the file, the line and the way out.
std::shared_ptr<FileRows> ReadFile(const std::string& path, const ReadFileOptions& options = {});

// The files one after another, with types that fit them all. They have the same columns, in any
// order; only JSON may leave some out.
std::shared_ptr<FileRows> ReadFiles(const std::vector<std::string>& paths,
                                    const ReadFileOptions& options = {});

// Some whole lines of a stream of delimited text or JSON Lines.
struct TextLines {
  std::string name;  // For errors.
  std::string text;
  int64_t first_line = 1;
  bool is_json = false;
};

// Reads them like a file. The options count lines as the stream does.
std::shared_ptr<FileRows> ReadLines(TextLines lines, const ReadFileOptions& options = {});

}  // namespace intarsia
