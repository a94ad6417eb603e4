// A Parquet file as a source, read by name. Tables read theirs by field id, in parquet/.
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/parallel.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "input/file_bytes.h"
#include "input/source_file.h"
#include "input/unreadable.h"
#include "parquet/foreign_files.h"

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

// Spark's sum overflows for years past about 287,000, and Arrow would read another time.
void CheckInt96(parquet::ParquetFileReader& file, int leaf) {
  constexpr uint32_t kLastJulianDay = 106'751'991 + 2'440'588;
  std::vector<parquet::Int96> times(1 << 16);
  std::vector<int16_t> levels(times.size());
  std::vector<int16_t> repetitions(times.size());
  for (int group = 0; group < file.metadata()->num_row_groups(); ++group) {
    const auto chunk = file.RowGroup(group)->Column(leaf);
    auto& reader = static_cast<parquet::Int96Reader&>(*chunk);
    for (int64_t count = 0; reader.HasNext();) {
      CheckInterrupt();
      reader.ReadBatch(std::ssize(times), levels.data(), repetitions.data(), times.data(), &count);
      if (std::all_of(times.begin(), times.begin() + count,
                      [](const parquet::Int96& time) { return time.value[2] < kLastJulianDay; }))
        continue;
      throw Unreadable(Cat("Column '", reader.descr()->name(), "' has a time outside the years ",
                           "that INT96 holds. Write the file with times in microseconds"));
    }
  }
}

// Types whose values Arrow would hand over with another meaning.
void CheckTypes(parquet::ParquetFileReader& file, const arrow::Schema& schema) {
  for (const auto& field : schema.fields()) RefuseDisguisedType(*field, field->name());
  const parquet::SchemaDescriptor& leaves = *file.metadata()->schema();
  for (int leaf = 0; leaf < leaves.num_columns(); ++leaf) {
    const parquet::ColumnDescriptor& column = *leaves.Column(leaf);
    if (column.physical_type() == parquet::Type::INT96) CheckInt96(file, leaf);
    if (column.converted_type() != parquet::ConvertedType::INTERVAL) continue;
    throw Unreadable(Cat("Column '", column.path()->ToDotString(), "' holds intervals, which a ",
                         "table cannot store. Write them as numbers, such as seconds"));
  }
}

std::vector<PandasLevel> IndexOf(const parquet::FileMetaData& footer) {
  const auto& notes = footer.key_value_metadata();
  try {
    return notes && notes->Contains("pandas") ? PandasIndexOf(*notes->Get("pandas"))
                                              : std::vector<PandasLevel>();
  } catch (const Malformed& cause) {
    throw Unreadable(Cat("Its notes from pandas are damaged: ", cause.what()));
  }
}

// As for a data frame: the named levels of its index come first, and the others go. Returns a level
// that is not stored, if there is one; it is then the first column.
std::optional<PandasLevel> ArrangeAsFrame(const std::vector<PandasLevel>& index, SourceFile& file) {
  std::optional<PandasLevel> counted;
  std::vector<FileColumn> front;
  for (const PandasLevel& level : index) {
    const auto stored =
        std::ranges::find(file.columns, level.column.empty() ? level.name : level.column,
                          [](const FileColumn& c) { return std::optional(c.plan.name); });
    if (!level.column.empty() && stored != file.columns.end()) {
      if (level.name) front.push_back(*stored);
      file.columns.erase(stored);
    } else if (level.column.empty() && level.name && stored == file.columns.end() &&
               index.size() == 1) {
      const Int128 excess = Int128{level.start} + (Int128{level.step} * file.rows) - level.stop;
      if (level.step == 0 || excess / level.step != 0 || excess * level.step < 0) {
        throw Unreadable(Cat("pandas did not store its index '", *level.name,
                             "', and the rows have ",
                             "changed since. Write the frame again after reset_index()"));
      }
      counted = level;
      front.push_back(
          {.stored = arrow::field(*level.name, arrow::int64()), .plan = {.name = *level.name}});
    }
  }
  file.columns.insert(file.columns.begin(), front.begin(), front.end());
  return counted;
}

ArrayPtr CountFrom(const PandasLevel& level, int64_t first_row, int64_t rows) {
  std::vector<int64_t> values(rows);
  for (int64_t row = 0; row < rows; ++row)
    values[row] = static_cast<int64_t>(level.start + (Int128{first_row + row} * level.step));
  return ArrayOf(std::move(values));
}

std::string SeriesAt(const Arrays& keys, int64_t row) {
  std::string series;
  for (const ArrayPtr& key : keys) {
    ArrayPtr values = key->Slice(row, 1);
    // Each row group has a dictionary of its own.
    if (key->type_id() == arrow::Type::DICTIONARY)
      values =
          CastArray(values, static_cast<const arrow::DictionaryType&>(*key->type()).value_type());
    const std::string text = Unwrap(values->GetScalar(0))->ToString();
    series += Cat(text.size(), ":", text);
  }
  return series;
}

}  // namespace

SourceFile OpenParquetFile(const std::string& path, const ReadFileOptions& options) {
  const ParquetBatches opened(path);
  const auto schema = opened.batches->schema();
  CheckTypes(*opened.file->parquet_reader(), *schema);
  const auto footer = opened.file->parquet_reader()->metadata();
  SourceFile file{.path = path};
  // Some writers leave the footer's own count at 0.
  for (int group = 0; group < footer->num_row_groups(); ++group) {
    if (__builtin_add_overflow(file.rows, footer->RowGroup(group)->num_rows(), &file.rows))
      throw Unreadable("Its footer is damaged: the row groups have too many rows");
  }
  file.has_field_ids =
      footer->num_columns() > 0 && footer->schema()->GetColumnRoot(0)->field_id() >= 0;
  for (const auto& field : schema->fields()) {
    file.columns.push_back(
        {.stored = field, .plan = {.name = field->name()}, .position = file.columns.size()});
  }
  const auto counted = ArrangeAsFrame(IndexOf(*footer), file);
  if (file.columns.empty()) throw Unreadable("It has no columns");
  file.read = [=](const std::vector<FileColumn>& columns) -> NextColumns {
    const auto open = std::make_shared<ParquetBatches>(path);
    if (!open->batches->schema()->Equals(*schema)) throw Unreadable(kFileChanged);
    std::vector<CellParser> parsers;
    for (const FileColumn& column : columns) parsers.emplace_back(column.plan, options);
    return [=, first_row = int64_t{0}]() mutable {
      const BatchPtr batch = OrUnreadable(open->batches->Next());
      Arrays arrays;
      Arrays keys;
      for (size_t i = 0; batch && i < columns.size(); ++i) {
        arrays.push_back(counted && i == 0 ? CountFrom(*counted, first_row, batch->num_rows())
                                           : batch->column(static_cast<int>(columns[i].position)));
        if (columns[i].plan.is_key) keys.push_back(arrays.back());
      }
      const SeriesOf series = std::bind_front(SeriesAt, keys);
      for (size_t i = 0; i < arrays.size(); ++i)
        arrays[i] = parsers[i].Adapt(arrays[i], first_row, series);
      first_row += batch ? batch->num_rows() : 0;
      return arrays;
    };
  };
  return file;
}

}  // namespace intarsia::input
