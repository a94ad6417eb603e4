#include "parquet/encoder.h"

#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>

#include <algorithm>

#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "parquet/flat_encoder.h"
#include "parquet/flat_types.h"
#include "parquet/sample.h"
#include "parquet/statistics.h"

namespace intarsia {
namespace {

struct ChunkChoice {
  bool delta;
  std::optional<int64_t> dictionary;  // About how many entries it will have.
  bool bloom_filter;
  arrow::Compression::type codec;
};

ChunkChoice Choose(const Field& field, const ArrayPtr& values, const EncodeOptions& options) {
  // A few plain numbers are read in less time than it takes to start Arrow's reader.
  constexpr int64_t kMinDeltaRows = 4096;
  const Sample sample(values);
  const bool ascends = field.id == options.delta_field_id;
  const auto dictionary =
      !ascends && options.may_use_dictionary ? sample.DictionaryEntries() : std::nullopt;
  // Starting zstd takes longer than reading a small chunk, and it would save less than a disk
  // block.
  constexpr int64_t kMinCompressedBytes = 4096;
  const bool compresses = !options.codec && SizeInBytes(*values) >= kMinCompressedBytes &&
                          (dictionary || sample.Shrinks());
  const auto codec = options.codec.value_or(compresses ? arrow::Compression::ZSTD
                                                       : arrow::Compression::UNCOMPRESSED);
  const bool bloom_filter = std::ranges::count(options.bloom_filter_columns, field.name) > 0 &&
                            !field.type.is_nested() && field.type.id != TypeId::kBoolean;
  return {ascends && values->length() >= kMinDeltaRows, dictionary, bloom_filter, codec};
}

std::shared_ptr<parquet::WriterProperties> ArrowProperties(const Field& field,
                                                           const ArrayPtr& values,
                                                           const ChunkChoice& choice,
                                                           const EncodeOptions& options) {
  const auto& [delta, dictionary, bloom_filter, codec] = choice;
  parquet::WriterProperties::Builder builder;
  builder.compression(codec)
      ->data_page_version(parquet::ParquetDataPageVersion::V1)
      ->data_pagesize(options.page_size_bytes)
      ->max_rows_per_page(options.page_row_limit)
      ->dictionary_pagesize_limit(options.dictionary_size_bytes)
      ->max_row_group_length(INT64_MAX)
      ->enable_store_decimal_as_integer()
      ->enable_page_checksum()
      ->disable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  // Page sizes are checked only between batches, and a page must stay under 2 GiB.
  const int64_t row_bytes = 1 + (SizeInBytes(*values) / std::max<int64_t>(1, values->length()));
  builder.write_batch_size(std::clamp<int64_t>(options.page_size_bytes / 4 / row_bytes, 1, 8192));
  // A splice may need an offset index, and only here is it known where nested rows begin.
  if (field.type.is_nested()) builder.enable_write_page_index();
  if (!dictionary) builder.disable_dictionary();
  if (delta) builder.encoding(parquet::Encoding::DELTA_BINARY_PACKED);
  if (options.compression_level && arrow::util::Codec::SupportsCompressionLevel(codec)) {
    builder.compression_level(*options.compression_level);
  }
  if (bloom_filter) {
    parquet::BloomFilterOptions bloom;
    bloom.ndv = std::max<int64_t>(1, values->length());
    builder.enable_bloom_filter(field.name, bloom);
  }
  return builder.build();
}

std::shared_ptr<arrow::Buffer> EncodeWithArrow(const Field& field, const ArrayPtr& values,
                                               const ChunkChoice& choice,
                                               const EncodeOptions& options) {
  const std::string context = Cat("Cannot encode the column '", field.name, "'");
  const auto arrow_field = ParquetField(field);
  const int64_t size_bytes = SizeInBytes(*values);
  const auto sink =
      Unwrap(arrow::io::BufferOutputStream::Create(size_bytes + (size_bytes / 64) + 4096));
  const auto writer = Unwrap(
      parquet::arrow::FileWriter::Open(arrow::Schema({arrow_field}), arrow::default_memory_pool(),
                                       sink, ArrowProperties(field, values, choice, options)),
      context);
  Check(writer->NewRowGroup(), context);
  Check(writer->WriteColumnChunk(*Reshape(values, arrow_field->type(), field.name)), context);
  Check(writer->Close(), context);
  return Unwrap(sink->Finish());
}

}  // namespace

std::optional<arrow::Compression::type> ParseCodec(std::string_view name) {
  using arrow::Compression;
  static const std::map<std::string, Compression::type> kCodecs = {
      {"zstd", Compression::ZSTD},         {"snappy", Compression::SNAPPY},
      {"gzip", Compression::GZIP},         {"lz4", Compression::LZ4},
      {"lz4_raw", Compression::LZ4},       {"brotli", Compression::BROTLI},
      {"none", Compression::UNCOMPRESSED}, {"uncompressed", Compression::UNCOMPRESSED}};
  const auto found = kCodecs.find(AsciiLower(name));
  return found == kCodecs.end() ? std::nullopt : std::optional(found->second);
}

ColumnChunks EncodeColumn(const Field& field, const ArrayPtr& values,
                          const EncodeOptions& options) {
  const ChunkChoice choice = Choose(field, values, options);
  // Arrow's writer refuses values that do not fit the field.
  const bool fits = values->type()->Equals(StoredType(field.type)) &&
                    (!field.required || values->null_count() == 0);
  auto element =
      fits && !choice.delta && !choice.bloom_filter ? FlatElement(field.type) : std::nullopt;
  ColumnChunks chunks{
      std::make_shared<ParquetFile>(element ? EncodeFlat(field, *std::move(element), *values,
                                                         choice.dictionary, choice.codec, options)
                                            : EncodeWithArrow(field, values, choice, options))};
  if (values->length() > 0) chunks.metrics = ChunkMetrics(*chunks.file, 0, field, values);
  return chunks;
}

}  // namespace intarsia
