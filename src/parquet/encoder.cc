#include "parquet/encoder.h"

#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>

#include <algorithm>

#include "base/compression.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "parquet/statistics.h"

namespace intarsia {
namespace {

// The values whose bytes decide the settings: those of a primitive, or of the items of lists.
class Sample {
 public:
  explicit Sample(ArrayPtr values) : values_(std::move(values)) {
    while (values_->type_id() == arrow::Type::LARGE_LIST) {
      values_ = static_cast<const arrow::LargeListArray&>(*values_).values();
    }
  }

  // A dictionary that overflows has cost more than the rest of the write, so count the repeats in
  // a sample first: s draws from d values repeat about s*s/2d times.
  bool SuitsDictionary() const {
    const int64_t rows = values_->length();
    if (!is_usable() || rows < 64) return true;
    const auto draws = static_cast<int64_t>(std::min(8 * std::sqrt(rows), rows / 2.0));
    std::vector<size_t> hashes;
    uint64_t jitter = 0;
    for (int64_t i = 0; i < draws; ++i) {
      jitter = (jitter * 6364136223846793005U) + 1442695040888963407U;
      const int64_t row =
          (i * rows / draws) + static_cast<int64_t>((jitter >> 33) % (rows / draws));
      if (values_->IsValid(row)) hashes.push_back(std::hash<std::string_view>()(BytesOf(row, 1)));
    }
    std::ranges::sort(hashes);
    const double repeats = static_cast<double>(std::ranges::unique(hashes).size());
    const auto drawn = static_cast<double>(hashes.size());
    if (drawn < 32 || repeats > drawn / 2) return true;
    const auto present = static_cast<double>(rows - values_->null_count());
    return drawn * drawn < 2 * repeats * present / 4;
  }

  // Random floats and compressed blobs lose a few percent, at the cost of most of a write and read.
  bool Shrinks() const {
    constexpr int64_t kBlockBytes = 4096;
    if (!is_usable() || values_->null_count() > 0) return true;
    const std::string_view bytes = BytesOf(0, values_->length());
    if (std::ssize(bytes) < 8 * kBlockBytes) return true;
    const size_t size = std::clamp<size_t>(bytes.size() / 64, kBlockBytes, 16 * kBlockBytes);
    const std::string_view block = bytes.substr((bytes.size() - size) / 16 * 8, size);
    return Compress(Compression::kZstd, block).size() < block.size() * 88 / 100;
  }

 private:
  bool is_usable() const {
    return arrow::is_large_binary_like(values_->type_id()) || values_->type()->byte_width() > 0;
  }

  std::string_view BytesOf(int64_t row, int64_t count) const {
    if (arrow::is_large_binary_like(values_->type_id())) {
      const auto& text = static_cast<const arrow::LargeBinaryArray&>(*values_);
      const char* data = reinterpret_cast<const char*>(text.raw_data());
      return {data + text.value_offset(row), data + text.value_offset(row + count)};
    }
    const int64_t width = values_->type()->byte_width();
    return {values_->data()->GetValues<char>(1, (values_->offset() + row) * width),
            static_cast<size_t>(count * width)};
  }

  ArrayPtr values_;
};

std::shared_ptr<parquet::WriterProperties> ChooseProperties(const Field& field,
                                                            const ArrayPtr& values,
                                                            const EncodeOptions& options) {
  const Sample sample(values);
  const bool delta = field.id == options.delta_field_id;
  const bool dictionary = !delta && options.may_use_dictionary && sample.SuitsDictionary();
  const auto codec = options.codec.value_or(options.codec || dictionary || sample.Shrinks()
                                                ? arrow::Compression::ZSTD
                                                : arrow::Compression::UNCOMPRESSED);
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
  if (!dictionary) builder.disable_dictionary();
  if (delta) builder.encoding(parquet::Encoding::DELTA_BINARY_PACKED);
  if (options.compression_level && arrow::util::Codec::SupportsCompressionLevel(codec)) {
    builder.compression_level(*options.compression_level);
  }
  if (std::ranges::count(options.bloom_filter_columns, field.name) > 0 && !field.type.is_nested() &&
      field.type.id != TypeId::kBoolean) {
    parquet::BloomFilterOptions bloom;
    bloom.ndv = std::max<int64_t>(1, values->length());
    builder.enable_bloom_filter(field.name, bloom);
  }
  return builder.build();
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
  const std::string context = Cat("Cannot encode the column '", field.name, "'");
  const auto arrow_field = ParquetField(field);
  const int64_t size_bytes = SizeInBytes(*values);
  const auto sink =
      Unwrap(arrow::io::BufferOutputStream::Create(size_bytes + (size_bytes / 64) + 4096));
  const auto writer = Unwrap(
      parquet::arrow::FileWriter::Open(arrow::Schema({arrow_field}), arrow::default_memory_pool(),
                                       sink, ChooseProperties(field, values, options)),
      context);
  Check(writer->NewRowGroup(), context);
  Check(writer->WriteColumnChunk(*Reshape(values, arrow_field->type(), field.name)), context);
  Check(writer->Close(), context);
  ColumnChunks chunks{std::make_shared<ParquetFile>(Unwrap(sink->Finish()))};
  if (values->length() > 0) chunks.metrics = ChunkMetrics(*chunks.file, 0, field, values);
  return chunks;
}

}  // namespace intarsia
