// A Parquet file and its footer. A column chunk's entry is parsed only when it is used, so the cost
// of opening a file barely follows its width.
#pragma once

#include <arrow/buffer.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "iceberg/schema_json.h"
#include "intarsia/storage.h"
#include "parquet/thrift.h"

namespace intarsia {

struct SchemaNode {
  ThriftStruct element;
  std::vector<SchemaNode> children;
  size_t first_leaf = 0;
  size_t leaf_count = 0;

  std::string name() const;
  std::optional<int64_t> field_id() const;
  // Appends this element and those below it, as a footer lists them.
  void Flatten(ThriftList& out) const;
};

struct RowGroup {
  int64_t first_row = 0;
  int64_t rows = 0;
  ThriftStruct entry;
  std::vector<std::string_view> chunks;  // One encoded ColumnChunk for each leaf.
};

// Where the pages of a chunk with this ColumnMetaData lie.
ByteRange ChunkExtent(const ThriftStruct& column_metadata);

class ParquetFile {
 public:
  // `mapping`, if any, gives ids to a file that has none. Throws CorruptTableError, or
  // UnsupportedError for an encrypted file.
  explicit ParquetFile(std::shared_ptr<InputFile> input, const NameMapping* mapping = nullptr);
  explicit ParquetFile(const std::shared_ptr<arrow::Buffer>& bytes);
  ParquetFile(const ParquetFile&) = delete;
  ParquetFile& operator=(const ParquetFile&) = delete;

  const InputFile& input() const { return *input_; }
  const std::string& path() const { return input_->path(); }
  // The whole file, if it is in memory.
  std::string_view memory() const { return memory_; }
  // Throws Malformed if the range is not inside the file.
  void CheckRange(ByteRange range) const;
  std::string Read(ByteRange range) const;

  const ThriftStruct& footer() const { return footer_; }
  int64_t rows() const { return rows_; }
  const std::vector<RowGroup>& groups() const { return groups_; }
  const std::vector<SchemaNode>& columns() const { return root_.children; }
  bool has_own_ids() const { return has_own_ids_; }

  std::optional<size_t> FindColumn(int field_id) const;
  const SchemaNode* FindLeaf(int field_id) const;
  ThriftStruct ColumnMetadata(size_t group, size_t leaf) const;
  // The encoded ColumnOrder, or empty if the file has none.
  std::string_view ColumnOrder(size_t leaf) const;
  std::optional<std::string_view> KeyValue(std::string_view key) const;
  // What FooterExtras::blobs held. Another writer may have carried the key into a file of its own,
  // so the bytes can be anything.
  std::optional<std::string> Blob(std::string_view key) const;
  // Whether created_by names a writer whose chunks other readers must work around.
  bool has_defective_writer() const;

 private:
  void ReadFooter(const NameMapping* mapping);
  // Returns the size of the entry that `bytes` begin with.
  size_t ReadRowGroup(std::string_view bytes);
  void IndexLeaves(const SchemaNode& node);

  std::shared_ptr<InputFile> input_;
  std::string_view memory_;
  std::string footer_bytes_;
  ThriftStruct footer_;
  SchemaNode root_;
  std::vector<RowGroup> groups_;
  std::vector<std::string_view> column_orders_;
  int64_t rows_ = 0;
  bool has_own_ids_ = false;
  std::unordered_map<int64_t, size_t> column_of_id_;
  std::unordered_map<int64_t, const SchemaNode*> leaf_of_id_;
};
using ParquetFilePtr = std::shared_ptr<const ParquetFile>;

}  // namespace intarsia
