#include "parquet/parquet_file.h"

#include <algorithm>
#include <cstdio>

#include "base/bytes.h"
#include "base/settings.h"
#include "parquet/checksums.h"
#include "parquet/format.h"
#include "storage/memory_file.h"

namespace intarsia {
namespace {

// A list or a map takes two levels of a Parquet schema.
constexpr int kMaxSchemaDepth = (2 * kMaxNesting) + 8;

SchemaNode ReadNode(const std::vector<std::string_view>& elements, size_t& next, size_t& leaves,
                    int depth) {
  if (next >= elements.size()) throw Malformed("its schema ends too early");
  if (depth > kMaxSchemaDepth) throw Malformed("its schema is nested too deeply");
  SchemaNode node{ThriftStruct(elements[next++]), {}, leaves};
  if (!node.element.Has(pq::element::kName) && depth > 0) throw Malformed("a column has no name");
  const int64_t children = node.element.Integer(pq::element::kChildren).value_or(0);
  if (children <= 0 && depth > 0 && node.element.Has(pq::element::kType)) ++leaves;
  for (int64_t i = 0; i < children; ++i) {
    node.children.push_back(ReadNode(elements, next, leaves, depth + 1));
  }
  node.leaf_count = leaves - node.first_leaf;
  return node;
}

bool IsAnnotated(const SchemaNode& node, int converted_type, int logical_type) {
  return node.element.Integer(pq::element::kConvertedType) == converted_type ||
         node.element.Struct(pq::element::kLogicalType).Has(logical_type);
}

// By the format's rules for older writers, the repeated node may be the element itself.
SchemaNode& ElementOf(SchemaNode& list) {
  SchemaNode& repeated = list.children[0];
  const bool wraps = repeated.children.size() == 1 && repeated.name() != "array" &&
                     repeated.name() != list.name() + "_tuple";
  return wraps ? repeated.children[0] : repeated;
}

void ApplyMapping(SchemaNode& node, const NameMapping* mapping) {
  if (mapping == nullptr) return;
  if (mapping->field_id) {
    node.element.SetInteger(pq::element::kFieldId, ThriftType::kI32, *mapping->field_id);
  }
  const bool one_child = node.children.size() == 1;
  if (one_child && IsAnnotated(node, pq::converted::kList, pq::logical::kList)) {
    ApplyMapping(ElementOf(node), mapping->Find("element"));
  } else if (one_child && node.children[0].children.size() == 2 &&
             (IsAnnotated(node, pq::converted::kMap, pq::logical::kMap) ||
              IsAnnotated(node, pq::converted::kMapKeyValue, pq::logical::kMap))) {
    ApplyMapping(node.children[0].children[0], mapping->Find("key"));
    ApplyMapping(node.children[0].children[1], mapping->Find("value"));
  } else {
    for (SchemaNode& child : node.children) ApplyMapping(child, mapping->Find(child.name()));
  }
}

}  // namespace

std::string SchemaNode::name() const {
  return std::string(element.Binary(pq::element::kName).value_or(""));
}

std::optional<int64_t> SchemaNode::field_id() const {
  const auto id = element.Integer(pq::element::kFieldId);
  return id >= 0 ? id : std::nullopt;
}

void SchemaNode::Flatten(ThriftList& out) const {
  out.Add(element.Encode());
  for (const SchemaNode& child : children) child.Flatten(out);
}

ByteRange ChunkExtent(const ThriftStruct& column_metadata) {
  const int64_t data = column_metadata.RequiredInteger(pq::column::kDataOffset);
  const int64_t dictionary = column_metadata.Integer(pq::column::kDictionaryOffset).value_or(0);
  return {dictionary > 0 && (dictionary < data || data == 0) ? dictionary : data,
          column_metadata.RequiredInteger(pq::column::kCompressedSize)};
}

ParquetFile::ParquetFile(std::shared_ptr<InputFile> input, const NameMapping* mapping)
    : input_(std::move(input)) {
  ++Count().parquet_files_opened;
  WhileReading("Parquet file", path(), [&] { ReadFooter(mapping); });
}

ParquetFile::ParquetFile(const std::shared_ptr<arrow::Buffer>& bytes)
    : input_(std::make_shared<MemoryInput>("(in memory)", bytes)), memory_(*bytes) {
  ReadFooter(nullptr);
}

void ParquetFile::CheckRange(ByteRange range) const {
  if (range.offset < 0 || range.length < 0 || range.length > input_->size() - range.offset) {
    throw Malformed("it is cut off, or its footer points outside it");
  }
}

std::string ParquetFile::Read(ByteRange range) const {
  CheckRange(range);
  std::string bytes(range.length, '\0');
  input_->Read(range.offset, range.length, bytes.data());
  return bytes;
}

void ParquetFile::ReadFooter(const NameMapping* mapping) {
  const std::string tail = Read({input_->size() - 8, 8});
  if (tail.ends_with("PARE")) ThrowEncrypted(path());
  if (!tail.ends_with(pq::kMagic)) throw Malformed("it is cut off, or is not a Parquet file");
  const int64_t length = LoadFixed<uint32_t>(tail.data());
  const int64_t start = input_->size() - 8 - length;
  const int64_t before = std::clamp<int64_t>(start, 0, kFooterSealBytes);
  footer_bytes_ = Read({start - before, before + length});
  const std::string_view bytes = footer_bytes_;
  // A column that was just encoded has no seal, and its last value may look like one.
  if (memory_.empty()) CheckFooterSeal(bytes.substr(0, before), bytes.substr(before));
  footer_ = ThriftStruct(bytes.substr(before), pq::file::kRowGroups,
                         [&](std::string_view item) { return ReadRowGroup(item); });

  size_t next = 0;
  size_t leaves = 0;
  root_ = ReadNode(footer_.List(pq::file::kSchema), next, leaves, 0);
  // After the schema, since bytes that are no footer can have any member.
  if (footer_.Has(pq::file::kEncryption)) ThrowEncrypted(path());
  has_own_ids_ =
      std::ranges::any_of(columns(), [](auto& node) { return node.field_id().has_value(); });
  if (!has_own_ids_) ApplyMapping(root_, mapping);
  for (size_t i = 0; i < columns().size(); ++i) {
    const auto id = columns()[i].field_id();
    if (id && !column_of_id_.emplace(*id, i).second) {
      throw Malformed(Cat("two of its columns have the field id ", *id));
    }
    IndexLeaves(columns()[i]);
  }
  column_orders_ = footer_.List(pq::file::kColumnOrders);
  for (const std::string_view order : column_orders_) {
    if (ThriftStruct::SizeOf(order) != order.size()) throw Malformed("a column order is damaged");
  }
  if (column_orders_.size() != leaves) column_orders_.clear();
  for (const RowGroup& group : groups_) {
    if (group.chunks.size() != root_.leaf_count) throw Malformed("a row group lacks columns");
  }
}

size_t ParquetFile::ReadRowGroup(std::string_view bytes) {
  RowGroup group{rows_};
  const auto read_chunk = [&](std::string_view item) {
    return group.chunks.emplace_back(item.substr(0, ThriftStruct::SizeOf(item, /*depth=*/4)))
        .size();
  };
  group.entry = ThriftStruct(bytes, pq::group::kChunks, read_chunk, /*depth=*/2);
  group.rows = group.entry.RequiredInteger(pq::group::kRows);
  if (group.rows > INT32_MAX) throw Malformed("a row group has more than 2^31 rows");
  rows_ += group.rows;
  const size_t size = group.entry.parsed_size();
  if (group.rows > 0) groups_.push_back(std::move(group));
  return size;
}

void ParquetFile::IndexLeaves(const SchemaNode& node) {
  for (const SchemaNode& child : node.children) IndexLeaves(child);
  const auto id = node.field_id();
  if (id && node.children.empty() && node.leaf_count == 1) leaf_of_id_.emplace(*id, &node);
}

std::optional<size_t> ParquetFile::FindColumn(int field_id) const {
  const auto found = column_of_id_.find(field_id);
  return found == column_of_id_.end() ? std::nullopt : std::optional(found->second);
}

const SchemaNode* ParquetFile::FindLeaf(int field_id) const {
  const auto found = leaf_of_id_.find(field_id);
  return found == leaf_of_id_.end() ? nullptr : found->second;
}

ThriftStruct ParquetFile::ColumnMetadata(size_t group, size_t leaf) const {
  return ThriftStruct(groups_.at(group).chunks.at(leaf)).Struct(pq::chunk::kMetadata);
}

std::string_view ParquetFile::ColumnOrder(size_t leaf) const {
  return column_orders_.empty() ? std::string_view() : column_orders_.at(leaf);
}

std::optional<std::string_view> ParquetFile::KeyValue(std::string_view key) const {
  for (const std::string_view bytes : footer_.List(pq::file::kKeyValues)) {
    const ThriftStruct pair(bytes);
    if (pair.Binary(pq::pair::kKey) == key) return pair.Binary(pq::pair::kValue);
  }
  return std::nullopt;
}

std::optional<std::string> ParquetFile::Blob(std::string_view key) const {
  const auto numbers = Split(KeyValue(key).value_or(""), ',');
  if (numbers.size() != 2) return std::nullopt;
  const ByteRange range{ParseInteger(numbers[0]).value_or(-1),
                        ParseInteger(numbers[1]).value_or(-1)};
  if (range.offset < 0 || range.length < 0 || range.length > input_->size() - range.offset)
    return std::nullopt;
  return Read(range);
}

bool ParquetFile::has_defective_writer() const {
  constexpr std::string_view kVersionOfMr = "parquet-mr version ";
  const std::string_view writer = footer_.Binary(pq::file::kCreatedBy).value_or("");
  if (!writer.starts_with(kVersionOfMr)) return writer.starts_with("parquet-mr");
  const auto parts = Split(writer.substr(kVersionOfMr.size()), '.');
  return parts.size() < 2 ||
         std::pair(ParseInteger(parts[0]).value_or(0), ParseInteger(parts[1]).value_or(0)) <
             std::pair<int64_t, int64_t>(1, 8);
}

}  // namespace intarsia
