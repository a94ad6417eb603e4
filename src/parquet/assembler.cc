#include "parquet/assembler.h"

#include <array>

#include "base/bytes.h"
#include "base/parallel.h"
#include "intarsia/config.h"
#include "parquet/checksums.h"
#include "parquet/extension.h"
#include "parquet/format.h"

namespace intarsia {
namespace {

constexpr size_t kWriteBytes = 256 << 10;

// Copies of the schema, which readers would prefer to the new one.
bool IsEmbeddedSchema(std::string_view key) {
  constexpr std::array<std::string_view, 8> kKeys = {"ARROW:schema",
                                                     "pandas",
                                                     "iceberg.schema",
                                                     "parquet.avro.schema",
                                                     "avro.schema",
                                                     "org.apache.spark.sql.parquet.row.metadata",
                                                     "parquet.proto.descriptor",
                                                     "thrift.descriptor"};
  return std::ranges::find(kKeys, key) != kKeys.end();
}

// Our own keys describe the old file, so they go too.
void SetKeyValues(ThriftStruct& footer, const std::map<std::string, std::string>& values) {
  ThriftList pairs;
  for (const std::string_view pair : footer.List(pq::file::kKeyValues)) {
    const std::string key(ThriftStruct(pair).Binary(pq::pair::kKey).value_or(""));
    if (!IsEmbeddedSchema(key) && !key.starts_with("intarsia.") && !values.contains(key))
      pairs.Add(ThriftStruct(pair).Encode());
  }
  for (const auto& [key, value] : values) {
    ThriftStruct pair;
    pair.SetBinary(pq::pair::kKey, key);
    pair.SetBinary(pq::pair::kValue, value);
    pairs.Add(pair.Encode());
  }
  footer.Remove(pq::file::kKeyValues);
  if (pairs.size() > 0) footer.SetList(pq::file::kKeyValues, pairs);
}

// Takes an offset and a length out of a struct.
std::optional<ByteRange> TakeRange(ThriftStruct& holder, int offset_id, int length_id) {
  const ByteRange range{holder.Integer(offset_id).value_or(0),
                        holder.Integer(length_id).value_or(0)};
  holder.Remove(offset_id);
  holder.Remove(length_id);
  return range.offset > 0 ? std::optional(range) : std::nullopt;
}

void SetRange(ThriftStruct& holder, int offset_id, int length_id, ByteRange range) {
  holder.SetInteger(offset_id, ThriftType::kI64, range.offset);
  holder.SetInteger(length_id, ThriftType::kI32, range.length);
}

}  // namespace

struct FileAssembler::PlacedChunk {
  ParquetFilePtr file;
  ThriftStruct entry;
  ThriftStruct metadata;
  int64_t shift = 0;
  ByteRange extent;  // In `file`.
};

FileAssembler::FileAssembler(OutputFile& output, const Fields& columns)
    : FileAssembler(output, columns, nullptr, 0) {}

FileAssembler::FileAssembler(OutputFile& output, const Fields& columns, ParquetFilePtr body,
                             int64_t body_bytes)
    : output_(output),
      names_(NamesOf(columns)),
      metrics_(columns),
      result_{.size_bytes = body_bytes},
      body_(std::move(body)),
      body_bytes_(body_bytes) {
  if (body_bytes == 0) Append(pq::kMagic);
}

void FileAssembler::RecordSchema(const std::vector<ColumnChunks>& columns) {
  SchemaNode root;
  root.element.SetBinary(pq::element::kName, "table");
  root.element.SetInteger(pq::element::kChildren, ThriftType::kI32, std::ssize(columns));
  root.Flatten(schema_);
  for (size_t i = 0; i < columns.size(); ++i) {
    const SchemaNode& node = columns[i].node();
    SchemaNode named = columns[i].layout ? columns[i].layout->columns().at(0) : node;
    named.element.SetBinary(pq::element::kName, names_[i]);
    named.Flatten(schema_);
    first_leaves_.push_back(leaf_count_);
    leaf_count_ += node.leaf_count;
    for (size_t leaf = 0; leaf < node.leaf_count; ++leaf) {
      const std::string_view order = columns[i].file->ColumnOrder(node.first_leaf + leaf);
      if (!order.empty()) column_orders_.Add(order);
    }
  }
}

void FileAssembler::AddRowGroup(const std::vector<ColumnChunks>& columns,
                                const std::vector<SortedColumn>& sorting) {
  if (groups_.empty()) RecordSchema(columns);
  std::vector<PlacedChunk> placed;
  placed.reserve(leaf_count_);
  for (size_t i = 0; i < columns.size(); ++i) {
    const SchemaNode& node = columns[i].node();
    for (size_t leaf = 0; leaf < node.leaf_count; ++leaf) {
      placed.push_back(Place(columns[i], node.first_leaf + leaf, names_[i]));
    }
    metrics_.Add(columns[i].metrics);
  }
  const int64_t offset = placed.at(0).extent.offset + placed[0].shift;
  int64_t compressed_size = 0;
  for (const PlacedChunk& chunk : placed) compressed_size += chunk.extent.length;
  last_midpoint_ = std::max(last_midpoint_, MidpointOf(offset, compressed_size));
  // Readers fetch a group's filters as one range.
  for (PlacedChunk& chunk : placed) PlaceBloomFilter(chunk);
  TakePageIndexes(placed);

  ThriftList chunks;
  int64_t uncompressed_size = 0;
  for (PlacedChunk& chunk : placed) {
    uncompressed_size += chunk.metadata.RequiredInteger(pq::column::kUncompressedSize);
    chunk.entry.SetStruct(pq::chunk::kMetadata, chunk.metadata);
    chunks.Add(chunk.entry.Encode());
  }
  ThriftList sorting_columns;
  for (const SortedColumn& sorted : sorting) {
    ThriftStruct entry;
    entry.SetInteger(pq::sorting::kLeaf, ThriftType::kI32,
                     static_cast<int64_t>(first_leaves_[sorted.column]));
    entry.SetFlag(pq::sorting::kDescending, sorted.descending);
    entry.SetFlag(pq::sorting::kNullsFirst, sorted.nulls_first);
    sorting_columns.Add(entry.Encode());
  }
  const int64_t rows = columns[0].file->groups()[columns[0].group].rows;
  ThriftStruct group;
  group.SetList(pq::group::kChunks, chunks);
  group.SetInteger(pq::group::kUncompressedSize, ThriftType::kI64, uncompressed_size);
  group.SetInteger(pq::group::kRows, ThriftType::kI64, rows);
  if (!sorting.empty()) group.SetList(pq::group::kSortingColumns, sorting_columns);
  group.SetInteger(pq::group::kOffset, ThriftType::kI64, offset);
  group.SetInteger(pq::group::kCompressedSize, ThriftType::kI64, compressed_size);
  groups_.push_back(group.Encode());
  result_.rows += rows;
  result_.split_offsets.push_back(offset);
  if (pending_file_) Flush();
}

FileAssembler::PlacedChunk FileAssembler::Place(const ColumnChunks& column, size_t leaf,
                                                const std::string& name) {
  PlacedChunk chunk{column.file, ThriftStruct(column.file->groups()[column.group].chunks[leaf])};
  if (chunk.entry.Has(pq::chunk::kFilePath)) throw Malformed("a column lies in another file");
  chunk.metadata = chunk.entry.Struct(pq::chunk::kMetadata);
  const ByteRange extent = ChunkExtent(chunk.metadata);
  chunk.extent = extent;
  chunk.shift = Append(column.file, extent) - extent.offset;
  (column.file->memory().empty() ? result_.bytes_copied : result_.bytes_encoded) += extent.length;
  if (const std::string_view encoded = column.file->memory(); !encoded.empty()) {
    SealPageHeaders(encoded.substr(extent.offset, extent.length), chunk.metadata);
  }

  chunk.entry.SetInteger(pq::chunk::kFileOffset, ThriftType::kI64, 0);
  for (const int id :
       {pq::column::kDataOffset, pq::column::kIndexPageOffset, pq::column::kDictionaryOffset}) {
    const int64_t old_offset = chunk.metadata.Integer(id).value_or(0);
    if (old_offset > 0) chunk.metadata.SetInteger(id, ThriftType::kI64, old_offset + chunk.shift);
  }
  if (name != column.node().name()) {
    const auto old_path = chunk.metadata.List(pq::column::kPath);
    ThriftList path(ThriftType::kBinary);
    path.AddBinary(name);
    for (size_t i = 1; i < old_path.size(); ++i) {
      ByteReader in(old_path[i]);
      path.AddBinary(in.Bytes(in.Varint()));
    }
    chunk.metadata.SetList(pq::column::kPath, path);
  }
  return chunk;
}

void FileAssembler::PlaceBloomFilter(PlacedChunk& chunk) {
  if (!chunk.metadata.Integer(pq::column::kBloomOffset)) return;
  auto range = TakeRange(chunk.metadata, pq::column::kBloomOffset, pq::column::kBloomLength);
  if (!range) return;
  if (range->length == 0) {
    // Older writers give the length only in the filter's own header.
    const int64_t left = chunk.file->input().size() - range->offset;
    const std::string bytes = chunk.file->Read({range->offset, std::min<int64_t>(left, 256)});
    const ThriftStruct header(bytes);
    range->length = static_cast<int64_t>(header.parsed_size()) + header.RequiredInteger(1);
  }
  SetRange(chunk.metadata, pq::column::kBloomOffset, pq::column::kBloomLength,
           {Append(chunk.file, *range), range->length});
}

// A file gets page indexes if the chunks that it copies have them.
void FileAssembler::TakePageIndexes(std::vector<PlacedChunk>& chunks) {
  using namespace pq::chunk;  // NOLINT(google-build-using-namespace)
  const auto is_copied = [](const PlacedChunk& chunk) { return chunk.file->memory().empty(); };
  const bool is_wanted =
      (groups_.empty() ? std::ranges::any_of(chunks, is_copied) : !page_indexes_.empty()) &&
      std::ranges::all_of(chunks, [&](const PlacedChunk& chunk) {
        return !is_copied(chunk) || chunk.entry.Integer(kOffsetIndexOffset) > 0;
      });
  if (!is_wanted) page_indexes_.clear();
  for (PlacedChunk& chunk : chunks) {
    const auto columns = TakeRange(chunk.entry, kColumnIndexOffset, kColumnIndexLength);
    const auto offsets = TakeRange(chunk.entry, kOffsetIndexOffset, kOffsetIndexLength);
    if (!is_wanted) continue;
    page_indexes_.push_back({columns ? chunk.file->Read(*columns) : "",
                             offsets ? MovedOffsetIndex(chunk.file->Read(*offsets), chunk.shift)
                                     : OffsetIndexOf(chunk.file->memory().substr(
                                                         chunk.extent.offset, chunk.extent.length),
                                                     chunk.extent.offset + chunk.shift)});
  }
}

// Together before the footer, where readers fetch them as one range.
void FileAssembler::PlacePageIndexes() {
  using namespace pq::chunk;  // NOLINT(google-build-using-namespace)
  std::vector<ByteRange> column_indexes;
  for (const PageIndexes& indexes : page_indexes_)
    column_indexes.push_back({Append(indexes.columns), std::ssize(indexes.columns)});
  size_t next = 0;
  for (std::string& bytes : groups_) {
    ThriftStruct group(bytes);
    ThriftList chunks;
    for (const std::string_view item : group.List(pq::group::kChunks)) {
      ThriftStruct chunk(item);
      if (column_indexes[next].length > 0)
        SetRange(chunk, kColumnIndexOffset, kColumnIndexLength, column_indexes[next]);
      const std::string& offsets = page_indexes_[next++].offsets;
      SetRange(chunk, kOffsetIndexOffset, kOffsetIndexLength,
               {Append(offsets), std::ssize(offsets)});
      chunks.Add(chunk.Encode());
    }
    group.SetList(pq::group::kChunks, chunks);
    bytes = group.Encode();
  }
}

AssembledFile FileAssembler::Finish(const ParquetFile* origin, FooterExtras extras) {
  if (!page_indexes_.empty()) PlacePageIndexes();
  for (const auto& [key, blob] : extras.blobs)
    extras.values[key] = Cat(Append(blob), ",", blob.size());
  ThriftStruct footer;
  if (origin != nullptr && result_.bytes_copied > 0) {
    footer = origin->footer();
  } else {
    footer.SetInteger(pq::file::kVersion, ThriftType::kI32, 1);
    footer.SetBinary(pq::file::kCreatedBy, Cat("intarsia version ", LibraryVersion()));
  }
  SetKeyValues(footer, extras.values);
  footer.SetList(pq::file::kSchema, schema_);
  footer.SetInteger(pq::file::kRows, ThriftType::kI64, result_.rows);
  ThriftList groups;
  for (const std::string& group : std::exchange(groups_, {})) groups.Add(group);
  footer.SetList(pq::file::kRowGroups, groups);
  footer.Remove(pq::file::kColumnOrders);
  if (column_orders_.size() == leaf_count_) footer.SetList(pq::file::kColumnOrders, column_orders_);
  std::string bytes = footer.Encode();
  if (bytes.size() > INT32_MAX) {
    throw UnsupportedError("A Parquet footer would pass 2 GiB. Use larger row groups.");
  }
  Append(FooterSeal(bytes));
  PutFixed(bytes, static_cast<uint32_t>(bytes.size()));
  bytes += pq::kMagic;
  Append(bytes);
  if (last_midpoint_ >= result_.size_bytes || !std::ranges::is_sorted(result_.split_offsets))
    throw Error("A file was laid out so that Spark would skip rows of it. Nothing was changed.");
  Flush();
  result_.metrics = metrics_.Finish();
  return result_;
}

int64_t FileAssembler::Append(const ParquetFilePtr& file, ByteRange range) {
  file->CheckRange(range);
  if (file == body_ && range.length <= body_bytes_ - range.offset) return range.offset;
  if (!file->memory().empty()) return Append(file->memory().substr(range.offset, range.length));
  if (file != pending_file_ || range.offset != pending_range_.offset + pending_range_.length) {
    Flush();
    pending_file_ = file;
    pending_range_ = {range.offset, 0};
  }
  pending_range_.length += range.length;
  return std::exchange(result_.size_bytes, result_.size_bytes + range.length);
}

int64_t FileAssembler::Append(std::string_view bytes) {
  if (pending_file_ || pending_bytes_.size() + bytes.size() > kWriteBytes) Flush();
  if (bytes.size() > kWriteBytes / 2) {
    Flush();
    output_.Write(bytes);
  } else {
    pending_bytes_ += bytes;
  }
  return std::exchange(result_.size_bytes, result_.size_bytes + std::ssize(bytes));
}

void FileAssembler::Flush() {
  constexpr int64_t kCopyBytes = 64 << 20;
  if (!pending_bytes_.empty()) output_.Write(pending_bytes_);
  pending_bytes_.clear();
  for (int64_t done = 0; pending_file_ && done < pending_range_.length; done += kCopyBytes) {
    CheckInterrupt();
    output_.Copy(pending_file_->input(), pending_range_.offset + done,
                 std::min(kCopyBytes, pending_range_.length - done));
  }
  pending_file_ = nullptr;
}

}  // namespace intarsia
