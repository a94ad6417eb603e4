#include "intarsia/read_file.h"

#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <parquet/exception.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "base/status.h"
#include "base/text.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "input/source_file.h"

namespace intarsia {
namespace {

[[noreturn]] void RefuseSourceFile(const std::string& path, std::string_view cause) {
  throw InputError(Cat("Cannot read ", path, ". ", cause, cause.ends_with('.') ? "" : "."), path);
}

template <typename Body>
auto NamingTheFile(const std::string& path, Body&& body) {
  try {
    return body();
  } catch (const Unreadable& cause) {
    RefuseSourceFile(path, cause.what());
  } catch (const SchemaMismatchError& cause) {
    RefuseSourceFile(path, cause.what());
  } catch (const parquet::ParquetException& cause) {
    RefuseSourceFile(path, cause.what());
  }
}

std::unique_ptr<SourceFile> OpenSourceFile(const std::string& path) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) throw Unreadable(error.message());
  // A pipe will not do, because settling the types takes a pass of its own.
  if (!std::filesystem::is_regular_file(status)) throw Unreadable("It is not a regular file");

  const auto start = OrUnreadable(OrUnreadable(arrow::io::ReadableFile::Open(path))->Read(5));
  const std::string_view magic(*start);
  const bool gzipped = magic.starts_with("\x1f\x8b");
  std::filesystem::path name = AsciiLower(path);
  if (name.extension() == ".gz") name = name.stem();
  const auto extension = name.extension();

  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") {
    throw UnsupportedError(
        Cat("Cannot read ", path, ": JSON is not supported. Use CSV or Parquet."), path);
  }
  // The fifth byte begins a page header or the footer; in text it would be printable.
  if (extension == ".parquet" || magic == "PAR1\x15") {
    if (gzipped) throw Unreadable("Parquet cannot be streamed through gzip; unpack it first");
    return ParquetSourceFile(path);
  }
  return CsvSourceFile(path, extension == ".tsv" || extension == ".tab" ? '\t' : ',', gzipped);
}

struct NamedSourceFile {
  std::string path;
  std::unique_ptr<SourceFile> file;
};

void RequireDistinctColumns(const arrow::FieldVector& fields) {
  std::unordered_set<std::string_view> seen;
  for (const auto& field : fields) {
    if (seen.insert(field->name()).second) continue;
    throw Unreadable(Cat("It has two columns named '", field->name(), "'"));
  }
}

// Widens `settled`, the fields of the files before, to fit one more file.
void WidenFields(arrow::FieldVector& settled, const arrow::Schema& next, bool all_text) {
  const auto refuse = [&] {
    throw Unreadable(Cat("Its columns are ", ListNames(next.field_names()),
                         ", but those of the first file are ",
                         ListNames(arrow::Schema(settled).field_names())));
  };
  if (next.fields().size() != settled.size()) refuse();
  for (auto& field : settled) {
    const auto other = next.GetFieldByName(field->name());
    if (!other) refuse();
    ArrowType type = CommonType(field->type(), other->type());
    if (!type && all_text) type = arrow::utf8();
    if (!type) {
      throw Unreadable(Cat("Column '", field->name(), "' is ", other->type()->ToString(),
                           " here, but ", field->type()->ToString(), " in an earlier file"));
    }
    field = arrow::field(field->name(), type, field->nullable() || other->nullable());
  }
}

arrow::FieldVector SettleFields(const std::vector<NamedSourceFile>& files,
                                const TypesByName& given) {
  const bool all_text = std::ranges::all_of(files, [](const auto& f) { return f.file->IsText(); });
  arrow::FieldVector settled;
  for (const NamedSourceFile& next : files) {
    NamingTheFile(next.path, [&] {
      const arrow::FieldVector fields = next.file->Fields(given);
      RequireDistinctColumns(fields);
      if (&next == &files.front()) {
        settled = fields;
      } else {
        WidenFields(settled, arrow::Schema(fields), all_text);
      }
    });
  }
  return settled;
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

class SourceFilesReader : public arrow::RecordBatchReader {
 public:
  SourceFilesReader(std::vector<NamedSourceFile> files, arrow::FieldVector fields)
      : files_(std::move(files)) {
    for (auto& field : fields) {
      types_[field->name()] = field->type();
      // No table can be made with the null type, and text will take whatever comes later.
      if (field->type()->id() == arrow::Type::NA) field = field->WithType(arrow::utf8());
      field = field->RemoveMetadata();
    }
    schema_ = arrow::schema(std::move(fields));
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(BatchPtr* batch) override {
    return CatchAsStatus([&] {
      *batch = nullptr;
      while (!*batch && current_ < files_.size()) {
        *batch = NamingTheFile(files_[current_].path, [&] { return NextOfCurrentFile(); });
      }
    });
  }

 private:
  BatchPtr NextOfCurrentFile() {
    if (!next_batch_) next_batch_ = files_[current_].file->Read(types_);
    const BatchPtr batch = next_batch_();
    if (!batch) {
      next_batch_ = nullptr;
      rows_read_ = 0;
      ++current_;
      return nullptr;
    }
    Arrays columns;
    for (const auto& field : schema_->fields()) {
      const ArrayPtr column = batch->GetColumnByName(field->name());
      if (!column) throw Unreadable("It changed while it was being read");
      columns.push_back(ConvertLosslessly(column, *field, rows_read_));
    }
    rows_read_ += batch->num_rows();
    return arrow::RecordBatch::Make(schema_, batch->num_rows(), std::move(columns));
  }

  std::vector<NamedSourceFile> files_;
  TypesByName types_;
  std::shared_ptr<arrow::Schema> schema_;
  size_t current_ = 0;
  NextBatch next_batch_;
  int64_t rows_read_ = 0;  // Of the current file.
};

}  // namespace

Source ReadFile(const std::string& path, const ReadFileOptions& options) {
  return ReadFiles({path}, options);
}

Source ReadFiles(const std::vector<std::string>& paths, const ReadFileOptions& options) {
  InitializeArrow();
  if (paths.empty()) throw InputError("There is no file to read.");
  std::vector<NamedSourceFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) {
    files.push_back({path, NamingTheFile(path, [&] { return OpenSourceFile(path); })});
  }
  TypesByName given;
  if (options.schema) {
    for (const auto& field : options.schema->fields()) given[field->name()] = field->type();
  }
  arrow::FieldVector fields = SettleFields(files, given);
  return std::make_shared<SourceFilesReader>(std::move(files), std::move(fields));
}

}  // namespace intarsia
