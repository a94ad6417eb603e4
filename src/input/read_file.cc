#include "intarsia/read_file.h"

#include <arrow/compute/cast.h>

#include <filesystem>

#include "base/parallel.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "input/file_bytes.h"
#include "input/file_schema.h"
#include "input/unreadable.h"
#include "parquet/foreign_files.h"
#include "storage/paths.h"

namespace intarsia {
namespace input {
namespace {

void CheckOptions(const ReadFileOptions& options) {
  if (options.decimal && kDecimalMarks.find(*options.decimal) == kDecimalMarks.npos) {
    throw InputError(Cat(Option("decimal"), " must be '.' or ','."));
  }
  if (options.delimiter &&
      std::string_view("\"\r\n").find(*options.delimiter) != std::string::npos) {
    throw InputError(Cat(Option("delimiter"), " cannot be a quote or a line end."));
  }
  if (options.header_line && !options.column_names.empty()) {
    throw InputError(Cat(Option("column_names"), " is for files with no header, so it cannot go ",
                         "with ", Option("header_line"), "."));
  }
  const LocalTimes refuses_an_unknown_zone(options);
}

void RefuseOtherFormats(std::string_view start) {
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0")) {
    throw Unreadable("It is a workbook or a zip archive. Save the sheet as CSV, or unpack it");
  }
  for (const std::string_view magic : {"\x28\xB5\x2F\xFD", "\xFD\x37\x7A\x58", "BZh9"}) {
    if (start.starts_with(magic)) throw Unreadable("It is packed, and not by gzip. Unpack it");
  }
}

// A folder such as site=a/ holds a column that its files leave out. An Iceberg table's files leave
// none out.
void AddFolderColumns(SourceFile& file, const ReadFileOptions& options) {
  static constexpr std::array<int64_t, 1> kLines = {1};
  for (FolderValue& folder : file.has_field_ids ? std::vector<FolderValue>()
                                                : FolderValuesOf(file.path, AbsolutePath("."))) {
    ColumnNames names;
    for (const FileColumn& column : file.columns) names.Add(column.plan.name);
    if (names.Find(folder.column) != nullptr) continue;
    const auto cells = [value = std::move(folder.value)] {
      return Cells{{value ? std::string_view(*value) : std::string_view()}, kLines};
    };
    file.columns.push_back({.plan = {.name = folder.column}});
    file.columns.back().survey.Add(cells());
    file.read = [read = std::move(file.read), cells, options](std::vector<FileColumn> columns) {
      const ArrayPtr value = CellParser(columns.back().plan, options).Parse(cells());
      columns.pop_back();
      return [next = read(columns), value] {
        Arrays arrays = next();
        if (!arrays.empty()) arrays.push_back(TakeRows(value, RowIndices(arrays[0]->length(), 0)));
        return arrays;
      };
    };
  }
}

std::vector<SourceFile> OpenFiles(const std::vector<std::string>& paths,
                                  const ReadFileOptions& options) {
  // A missing file is reported before any other is read through.
  std::vector<bool> is_parquet;
  int64_t text_bytes = 0;
  for (const std::string& path : paths) {
    NamingTheFile(path, [&] {
      const std::string start = FileBytes(path).Read(5)->ToString();
      RefuseOtherFormats(start);
      // The fifth byte begins a page header or the footer; in text it would be printable.
      is_parquet.push_back(start == "PAR1\x15" || AsciiLower(path).ends_with(".parquet"));
      std::error_code ignored;
      if (!is_parquet.back()) text_bytes += std::filesystem::file_size(path, ignored);
    });
  }
  const ColumnNames expected = ExpectedNames(options);
  Progress progress("Finding types", "bytes", text_bytes);
  std::vector<SourceFile> files;
  for (size_t i = 0; i < paths.size(); ++i) {
    CheckInterrupt();
    files.push_back(NamingTheFile(paths[i], [&] {
      SourceFile file = is_parquet[i] ? OpenParquetFile(paths[i], options)
                                      : SurveyTextFile({paths[i]}, options, expected, progress);
      AddFolderColumns(file, options);
      return file;
    }));
  }
  return files;
}

// By the rules of a table, since Arrow's casts round doubles and guess at time zones.
ArrayPtr ConvertLosslessly(const ArrayPtr& column, const arrow::Field& wanted, int64_t first_row) {
  if (column->type()->Equals(wanted.type())) return column;
  if (column->null_count() == column->length()) return NullArray(wanted.type(), column->length());
  const Field field = FieldsFromArrow({wanted.WithNullable(true)}, 3).front();
  const ArrayPtr usual =
      Reshape(ConvertInput(column, field, first_row), UserType(field.type), field.name);
  return OrUnreadable(arrow::compute::Cast(*usual, wanted.type()));
}

class SourceFilesReader : public FileRows {
 public:
  SourceFilesReader(std::vector<SourceFile> files, arrow::FieldVector fields)
      : files_(std::move(files)), schema_(arrow::schema(std::move(fields))) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  int64_t row_count() const override {
    int64_t rows = 0;
    for (const SourceFile& file : files_) rows += file.rows;
    return rows;
  }

  arrow::Status ReadNext(BatchPtr* batch) override {
    return CatchAsStatus([&] {
      *batch = nullptr;
      while (!*batch && current_ < files_.size()) {
        *batch = NamingTheFile(files_[current_].path, [&] { return NextOf(files_[current_]); });
      }
    });
  }

 private:
  BatchPtr NextOf(const SourceFile& file) {
    if (!next_columns_) next_columns_ = file.read(file.columns);
    const Arrays read = next_columns_();
    if (read.empty()) {
      if (rows_read_ != file.rows) throw Unreadable(kFileChanged);
      next_columns_ = nullptr;
      rows_read_ = 0;
      ++current_;
      return nullptr;
    }
    const int64_t rows = read.front()->length();
    Arrays columns(schema_->num_fields());
    for (size_t i = 0; i < read.size(); ++i) {
      const int position = schema_->GetFieldIndex(file.columns[i].plan.name);
      columns[position] = ConvertLosslessly(read[i], *schema_->field(position), rows_read_);
    }
    for (int i = 0; i < schema_->num_fields(); ++i) {
      if (!columns[i]) columns[i] = NullArray(schema_->field(i)->type(), rows);
    }
    rows_read_ += rows;
    return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
  }

  std::vector<SourceFile> files_;
  std::shared_ptr<arrow::Schema> schema_;
  size_t current_ = 0;
  NextColumns next_columns_;
  int64_t rows_read_ = 0;  // Of the current file.
};

}  // namespace
}  // namespace input

std::shared_ptr<FileRows> ReadLines(TextLines lines, const ReadFileOptions& options) {
  InitializeArrow();
  input::CheckOptions(options);
  const input::TextOrigin origin{lines.name, arrow::Buffer::FromString(std::move(lines.text)),
                                 lines.first_line, lines.is_json};
  Progress progress("Finding types", "bytes");
  std::vector<input::SourceFile> files = {input::NamingTheFile(origin.path, [&] {
    return input::SurveyTextFile(origin, options, input::ExpectedNames(options), progress);
  })};
  arrow::FieldVector fields = input::SettleColumns(files, options);
  return std::make_shared<input::SourceFilesReader>(std::move(files), std::move(fields));
}

std::shared_ptr<FileRows> ReadFile(const std::string& path, const ReadFileOptions& options) {
  return ReadFiles({path}, options);
}

std::shared_ptr<FileRows> ReadFiles(const std::vector<std::string>& paths,
                                    const ReadFileOptions& options) {
  InitializeArrow();
  if (paths.empty()) throw InputError("There is no file to read.");
  input::CheckOptions(options);
  std::vector<input::SourceFile> files = input::OpenFiles(paths, options);
  arrow::FieldVector fields = input::SettleColumns(files, options);
  return std::make_shared<input::SourceFilesReader>(std::move(files), std::move(fields));
}

}  // namespace intarsia
