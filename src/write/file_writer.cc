#include "write/file_writer.h"

#include <arrow/util/compression.h>

#include "base/parallel.h"
#include "base/settings.h"
#include "catalog/properties.h"

namespace intarsia {
namespace {

EncodeOptions EncodingOf(const TableMetadata& metadata, const AppendOptions& options) {
  EncodeOptions encoding;
  if (const auto name =
          options.compression ? options.compression : metadata.Property(property::kCodec)) {
    encoding.codec = ParseCodec(*name);
    if (!encoding.codec) {
      throw InputError(
          Cat("'", *name,
              "' is not a compression. Use zstd, snappy, gzip, lz4, brotli or uncompressed."));
    }
  }
  const auto codec = encoding.codec.value_or(arrow::Compression::ZSTD);
  if (!options.compression && metadata.Property(property::kCompressionLevel) &&
      arrow::util::Codec::SupportsCompressionLevel(codec)) {
    encoding.compression_level =
        std::clamp(static_cast<int>(NumberProperty(metadata, property::kCompressionLevel, 0)),
                   *arrow::util::Codec::MinimumCompressionLevel(codec),
                   *arrow::util::Codec::MaximumCompressionLevel(codec));
  }
  const auto size = [&](const char* key, int64_t fallback) {
    return std::min<int64_t>(NumberProperty(metadata, key, fallback), 1 << 29);
  };
  encoding.page_size_bytes = size(property::kPageSize, encoding.page_size_bytes);
  encoding.page_row_limit = size(property::kPageRows, encoding.page_row_limit);
  encoding.dictionary_size_bytes = size(property::kDictionarySize, encoding.dictionary_size_bytes);
  const std::string_view prefix = property::kBloomFilterPrefix;
  for (const auto& [key, value] : metadata.properties) {
    if (key.starts_with(prefix) && FlagProperty(metadata, key.c_str(), false)) {
      encoding.bloom_filter_columns.push_back(key.substr(prefix.size()));
    }
  }
  return encoding;
}

std::vector<int> KeyAndOrderIds(const TableState& state) {
  std::vector<int> ids = state.schema().identifier_ids();
  for (const Field& field : state.key() ? state.key()->fields : Fields()) ids.push_back(field.id);
  for (const SortField& field : state.metadata().DefaultSortOrder().fields)
    ids.push_back(field.source_id);
  return ids;
}

std::optional<int64_t> Positive(std::string_view name, std::optional<int64_t> value) {
  if (value && *value <= 0) throw InputError(Cat(name, " must be above 0, not ", *value, "."));
  return value;
}

}  // namespace

WriteSettings::WriteSettings(const TableState& state, const AppendOptions& options)
    : encoding(EncodingOf(state.metadata(), options)),
      metrics(state.schema(), state.metadata().properties, KeyAndOrderIds(state)),
      file_size_bytes(NumberProperty(state.metadata(), property::kFileSize, 128 << 20)),
      group_rows(Positive("max_rows_per_row_group", options.max_rows_per_row_group)
                     .value_or(NumberProperty(state.metadata(), property::kRowGroupRows, 1 << 17))),
      group_size_bytes(Positive("max_bytes_per_row_group", options.max_bytes_per_row_group)),
      summaries(KeySummaries::For(state.key())) {
  if (!group_size_bytes && state.metadata().Property(property::kRowGroupSize)) {
    group_size_bytes = NumberProperty(state.metadata(), property::kRowGroupSize, 0);
  }
}

DataFilePtr DescribeFile(DataFile file, AssembledFile assembled, const MetricsPolicy& policy) {
  file.record_count = assembled.rows;
  file.size_bytes = assembled.size_bytes;
  file.split_offsets = std::move(assembled.split_offsets);
  file.metrics = std::move(assembled.metrics);
  policy.Apply(file.metrics);
  return std::make_shared<const DataFile>(std::move(file));
}

int64_t MinRowsPerGroup(size_t columns) {
  return std::min<int64_t>(2 * static_cast<int64_t>(columns), 4096);
}

FileWriter::FileWriter(const TableState& state, StagedFiles& staged, const WriteSettings& settings,
                       Fields fields, DataFile model, std::vector<SortedColumn> sorting)
    : staged_(staged),
      settings_(settings),
      fields_(std::move(fields)),
      model_(std::move(model)),
      sorting_(std::move(sorting)),
      folder_(state.Spec(model_.spec_id).FolderOf(model_.partition)) {}

int64_t FileWriter::RowsPerGroup(const Arrays& columns) const {
  const int64_t rows = columns.at(0)->length();
  const int64_t row_bytes = std::max<int64_t>(1, (SizeInBytes(columns) + rows - 1) / rows);

  const int64_t usual_bytes =
      std::min({settings_.file_size_bytes, MemoryLimit() / 16, int64_t{64} << 20});

  // One thread encodes a chunk, and the disk is idle until the first is done.
  constexpr int64_t kMaxChunkBytes = 32 << 20;
  int64_t widest_bytes = 1;
  for (const ArrayPtr& column : columns)
    widest_bytes = std::max(widest_bytes, SizeInBytes(*column) / rows);
  const int64_t usual_rows = std::min(usual_bytes / row_bytes, kMaxChunkBytes / widest_bytes);

  const int64_t by_size = settings_.group_size_bytes
                              ? *settings_.group_size_bytes / row_bytes
                              : std::max(MinRowsPerGroup(columns.size()), usual_rows);
  return std::clamp<int64_t>(by_size, 1, settings_.group_rows);
}

FileWriter::Group FileWriter::EncodeGroup(const Arrays& columns, std::span<const uint32_t> rows,
                                          const LateColumns& late) const {
  const bool is_slice =
      std::ranges::is_sorted(rows) && rows.back() - rows.front() + 1 == rows.size();
  const Fields key = settings_.summaries && model_.content == Content::kData
                         ? settings_.summaries->key()
                         : Fields();
  Arrays keys(key.size());
  Group group{std::vector<ColumnChunks>(fields_.size())};
  const auto encode = [&](size_t i, const ArrayPtr& values) {
    group.chunks[i] = EncodeColumn(fields_[i], values, settings_.encoding);
    const auto in_key = std::ranges::find(key, fields_[i].id, &Field::id);
    if (in_key != key.end()) keys[in_key - key.begin()] = values;
  };
  const auto encode_late = [&] {
    Arrays values = late.next(static_cast<uint32_t>(rows.size()));
    ParallelFor(values.size(), [&](size_t i) {
      const auto field = std::ranges::find(fields_, late.fields[i].id, &Field::id);
      if (field != fields_.end()) encode(field - fields_.begin(), std::exchange(values[i], {}));
    });
  };
  const size_t first = late.fields.empty() ? 0 : 1;
  ParallelFor(first + fields_.size(), [&](size_t task) {
    if (task < first) return encode_late();
    const size_t i = task - first;
    if (HasField(late.fields, fields_[i].id)) return;
    encode(i, is_slice ? columns[i]->Slice(rows.front(), std::ssize(rows))
                       : TakeRows(columns[i], rows));
  });
  if (!key.empty()) group.filled = settings_.summaries->Summarize(keys);
  return group;
}

void FileWriter::Write(const Arrays& columns, std::span<const uint32_t> rows,
                       const LateColumns& late) {
  if (rows.empty()) return;
  const auto group_rows = static_cast<size_t>(RowsPerGroup(columns));
  const auto encode_group = [&](size_t group) {
    return EncodeGroup(
        columns,
        rows.subspan(group * group_rows, std::min(group_rows, rows.size() - (group * group_rows))),
        late);
  };
  const size_t groups = (rows.size() + group_rows - 1) / group_rows;
  // Encoding a group while the last one is written holds both, which very wide rows cannot afford.
  if (SizeInBytes(columns) / columns[0]->length() * static_cast<int64_t>(group_rows) >
      MemoryLimit() / 8) {
    for (size_t group = 0; group < groups; ++group) AddGroup(encode_group(group));
    return;
  }
  const size_t wave_size =
      late.fields.empty() ? std::clamp<size_t>(2 * ThreadCount() / fields_.size(), 1, 4) : 1;
  ParallelOrdered(groups, wave_size, encode_group,
                  [&](size_t, const Group& group) { AddGroup(group); });
}

void FileWriter::AddGroup(const Group& group) {
  if (!assembler_) {
    file_ = staged_.CreateDataFile(
        folder_, model_.content == Content::kData ? settings_.suffix : "-deletes.parquet");
    assembler_.emplace(*file_.output, fields_);
  }
  const int64_t before = assembler_->size_bytes();
  assembler_->AddRowGroup(group.chunks, sorting_);
  filled_.push_back(group.filled);
  // Full if another group like this one would end further from the target than we are now.
  const int64_t size = assembler_->size_bytes();
  if (model_.content == Content::kData && size + ((size - before) / 2) >= settings_.file_size_bytes)
    FinishFile();
}

void FileWriter::FinishFile() {
  DataFile file = model_;
  file.path = file_.path;
  FooterExtras extras;
  if (settings_.summaries && model_.content == Content::kData) {
    extras = settings_.summaries->Write(std::exchange(filled_, {}), assembler_->rows(),
                                        assembler_->size_bytes());
  }
  finished_.push_back(DescribeFile(std::move(file), assembler_->Finish(nullptr, std::move(extras)),
                                   settings_.metrics));
  assembler_.reset();
  staged_.Finish(std::move(file_.output));
}

DataFiles FileWriter::Finish() {
  if (assembler_) FinishFile();
  return std::exchange(finished_, {});
}

}  // namespace intarsia
