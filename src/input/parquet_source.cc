// A Parquet file as a source, read by name. Tables read theirs by field id, in parquet/.
#include <arrow/io/file.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "input/source_file.h"

namespace intarsia {
namespace {

// About 32 MiB of values, however wide the rows are.
int64_t RowsPerBatch(const parquet::FileMetaData& footer) {
  int64_t row_bytes = 1;
  for (int i = 0; i < footer.num_row_groups(); ++i) {
    const auto group = footer.RowGroup(i);
    row_bytes =
        std::max(row_bytes, group->total_byte_size() / std::max<int64_t>(group->num_rows(), 1));
  }
  return std::clamp<int64_t>((int64_t{32} << 20) / row_bytes, 1, 65'536);
}

class ParquetSource : public SourceFile {
 public:
  explicit ParquetSource(std::string path) : path_(std::move(path)) {}

  arrow::FieldVector Fields(const TypesByName& given) const override {
    const auto file = Open();
    arrow::FieldVector fields = OrUnreadable(file->GetRecordBatchReader())->schema()->fields();
    for (auto& field : fields) {
      const auto found = given.find(field->name());
      if (found != given.end()) field = field->WithType(found->second);
    }
    return fields;
  }

  NextBatch Read(const TypesByName& /*wanted*/) const override {
    struct OpenFile {
      std::unique_ptr<parquet::arrow::FileReader> file;
      std::unique_ptr<arrow::RecordBatchReader> batches;  // Refers to `file`.
    };
    const auto open = std::make_shared<OpenFile>(OpenFile{Open(), nullptr});
    open->batches = OrUnreadable(open->file->GetRecordBatchReader());
    return [open] { return OrUnreadable(open->batches->Next()); };
  }

  bool IsText() const override { return false; }

 private:
  std::unique_ptr<parquet::arrow::FileReader> Open() const {
    parquet::ArrowReaderProperties properties;
    // Buffering ahead would hold the whole file in memory.
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(true);
    // As nanoseconds, Spark's times beyond the years 1677 to 2262 would wrap around.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    const arrow::Status opened = builder.Open(OrUnreadable(arrow::io::ReadableFile::Open(path_)));
    if (!opened.ok()) throw Unreadable(opened.message());
    properties.set_batch_size(RowsPerBatch(*builder.raw_reader()->metadata()));
    return OrUnreadable(builder.properties(properties)->Build());
  }

  std::string path_;
};

}  // namespace

std::unique_ptr<SourceFile> ParquetSourceFile(std::string path) {
  return std::make_unique<ParquetSource>(std::move(path));
}

}  // namespace intarsia
