#include "parquet/decoder.h"

#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <span>

#include "base/bytes.h"
#include "base/settings.h"
#include "base/status.h"
#include "iceberg/convert.h"
#include "parquet/checksums.h"
#include "parquet/flat_decoder.h"
#include "parquet/format.h"

namespace intarsia {
namespace {

constexpr std::string_view kDamaged = "its data is damaged";

// Arrow is given the footer, so it only ever reads ranges, each of them a whole chunk.
class RangeReader : public arrow::io::RandomAccessFile {
 public:
  // `chunks` is the ColumnMetaData of those that will be read.
  RangeReader(const InputFile& input, std::vector<ThriftStruct> chunks) : input_(input) {
    for (ThriftStruct& chunk : chunks)
      chunks_.try_emplace(ChunkExtent(chunk).offset, std::move(chunk));
  }

  using RandomAccessFile::ReadAt;
  arrow::Result<int64_t> GetSize() override { return input_.size(); }
  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, bool, void* out) override {
    ARROW_RETURN_NOT_OK(
        CatchAsStatus([&] { ReadChecked(offset, length, static_cast<char*>(out)); }));
    return length;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t length,
                                                       bool) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(length));
    ARROW_RETURN_NOT_OK(ReadAt(offset, length, false, buffer->mutable_data()));
    return buffer;
  }

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Status Seek(int64_t) override { return Unused(); }
  arrow::Result<int64_t> Tell() const override { return Unused(); }
  arrow::Result<int64_t> Read(int64_t, void*) override { return Unused(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t) override { return Unused(); }

 private:
  static arrow::Status Unused() { return arrow::Status::NotImplemented("sequential reads"); }

  void ReadChecked(int64_t offset, int64_t length, char* out) const {
    input_.Read(offset, length, out);
    const auto chunk = chunks_.find(offset);
    if (chunk != chunks_.end()) CheckPageHeaders({out, out + length}, chunk->second);
  }

  const InputFile& input_;
  std::map<int64_t, ThriftStruct> chunks_;
};

// The footer that the file would have with only these columns, and one row group or none. Arrow
// parses all of any footer, which for a wide file costs more than decoding a column.
std::string NarrowFooter(const ParquetFile& file, std::span<const SchemaNode> columns,
                         const RowGroup* group) {
  SchemaNode root;
  root.element.SetBinary(pq::element::kName, "schema");
  root.element.SetInteger(pq::element::kChildren, ThriftType::kI32, std::ssize(columns));
  ThriftList schema;
  ThriftList chunks;
  root.Flatten(schema);
  for (const SchemaNode& column : columns) {
    column.Flatten(schema);
    for (size_t i = 0; group != nullptr && i < column.leaf_count; ++i) {
      chunks.Add(group->chunks[column.first_leaf + i]);
    }
  }
  ThriftList groups;
  if (group != nullptr) {
    ThriftStruct entry;
    entry.SetList(pq::group::kChunks, chunks);
    entry.SetInteger(pq::group::kUncompressedSize, ThriftType::kI64, 0);
    entry.SetInteger(pq::group::kRows, ThriftType::kI64, group->rows);
    groups.Add(entry.Encode());
  }
  ThriftStruct footer;
  footer.SetInteger(pq::file::kVersion, ThriftType::kI32, 1);
  footer.SetList(pq::file::kSchema, schema);
  footer.SetInteger(pq::file::kRows, ThriftType::kI64, group != nullptr ? group->rows : 0);
  footer.SetList(pq::file::kRowGroups, groups);
  if (const auto writer = file.footer().Binary(pq::file::kCreatedBy)) {
    footer.SetBinary(pq::file::kCreatedBy, *writer);
  }
  return footer.Encode();
}

std::unique_ptr<parquet::arrow::FileReader> OpenReader(const ParquetFile& file,
                                                       const std::string& footer,
                                                       std::vector<ThriftStruct> chunks,
                                                       arrow::TimeUnit::type int96_unit) {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  properties.set_schema_depth_limit(4 * kMaxNesting);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_binary_type(arrow::Type::LARGE_BINARY);
  arrow_properties.set_list_type(arrow::Type::LARGE_LIST);
  arrow_properties.set_coerce_int96_timestamp_unit(int96_unit);
  try {
    auto reader = parquet::ParquetFileReader::Open(
        std::make_shared<RangeReader>(file.input(), std::move(chunks)), properties,
        parquet::FileMetaData::Make(footer.data(), std::ssize(footer), properties));
    return Unwrap<Malformed>(parquet::arrow::FileReader::Make(arrow::default_memory_pool(),
                                                              std::move(reader), arrow_properties),
                             kDamaged);
  } catch (const parquet::ParquetException& cause) {
    throw Malformed(Cat("its footer is damaged: ", cause.what()));
  }
}

// `run_ends` is as for DecodeFlat, and stays empty if each row has its own value.
ArrayPtr DecodeChunks(const ParquetFile& file, size_t group, size_t column, const Field& field,
                      RowIndices* run_ends) {
  const SchemaNode& node = file.columns().at(column);
  const RowGroup& rows = file.groups().at(group);
  Count().column_chunks_decoded += static_cast<int64_t>(node.leaf_count);
  return WhileReading("Parquet file", file.path(), [&] {
    if (const ArrayPtr flat = DecodeFlat(file, group, node, field.type, run_ends))
      return ConvertStored(flat, field);
    const auto unit = field.type.unit_nanos() == 1 ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
    std::vector<ThriftStruct> chunks;
    for (size_t i = 0; i < node.leaf_count; ++i)
      chunks.push_back(file.ColumnMetadata(group, node.first_leaf + i));
    const auto reader =
        OpenReader(file, NarrowFooter(file, {&node, 1}, &rows), std::move(chunks), unit);
    std::shared_ptr<arrow::ChunkedArray> values;
    Check<Malformed>(reader->ReadColumn(0, &values), kDamaged);
    if (values->length() != rows.rows) {
      throw Malformed(Cat("its column '", node.name(), "' has ", values->length(),
                          " rows where its footer says ", rows.rows));
    }
    return ConvertStored(ConcatenateArrays(values->chunks()), field);
  });
}

}  // namespace

ArrayPtr DecodeColumn(const ParquetFile& file, size_t group, size_t column, const Field& field) {
  return DecodeChunks(file, group, column, field, nullptr);
}

Runs DecodeRuns(const ParquetFile& file, size_t group, size_t column, const Field& field) {
  RowIndices ends;
  ArrayPtr values = DecodeChunks(file, group, column, field, &ends);
  return ends.empty() ? RunsOfOne(std::move(values)) : Runs{{std::move(values)}, std::move(ends)};
}

arrow::FieldVector ArrowFieldsOf(const ParquetFile& file) {
  return WhileReading("Parquet file", file.path(), [&] {
    std::shared_ptr<arrow::Schema> schema;
    const std::string footer = NarrowFooter(file, file.columns(), nullptr);
    Check<Malformed>(OpenReader(file, footer, {}, arrow::TimeUnit::MICRO)->GetSchema(&schema),
                     kDamaged);
    return schema->fields();
  });
}

}  // namespace intarsia
