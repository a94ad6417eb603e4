// A Parquet file as a source, read by name. Tables read theirs by field id, in parquet/.
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "base/status.h"
#include "input/file_bytes.h"
#include "input/source_file.h"
#include "input/unreadable.h"

namespace intarsia::input {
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

struct ParquetBatches {
  explicit ParquetBatches(const std::string& path) {
    parquet::ArrowReaderProperties properties;
    // Buffering ahead would hold the whole file in memory.
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(true);
    // As nanoseconds, Spark's times beyond the years 1677 to 2262 would wrap around.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::ReaderProperties checked;
    checked.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    const arrow::Status opened = builder.Open(FileBytes(path).Seekable(), checked);
    if (!opened.ok()) throw Unreadable(opened.message());
    properties.set_batch_size(RowsPerBatch(*builder.raw_reader()->metadata()));
    file = OrUnreadable(builder.properties(properties)->Build());
    batches = OrUnreadable(file->GetRecordBatchReader());
  }

  std::unique_ptr<parquet::arrow::FileReader> file;
  std::unique_ptr<arrow::RecordBatchReader> batches;  // Refers to `file`.
};

}  // namespace

SourceFile OpenParquetFile(const std::string& path) {
  const ParquetBatches opened(path);
  const auto schema = opened.batches->schema();
  SourceFile file{.path = path, .rows = opened.file->parquet_reader()->metadata()->num_rows()};
  for (const auto& field : schema->fields()) {
    file.columns.push_back({.stored = field, .plan = {.name = field->name()}});
  }
  file.read = [path, schema](const std::vector<FileColumn>&) -> NextColumns {
    const auto open = std::make_shared<ParquetBatches>(path);
    if (!open->batches->schema()->Equals(*schema)) throw Unreadable(kFileChanged);
    return [open] {
      const BatchPtr batch = OrUnreadable(open->batches->Next());
      return batch ? batch->columns() : Arrays();
    };
  };
  return file;
}

}  // namespace intarsia::input
