// Avro container files, read by Iceberg field id. Reading throws Malformed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <utility>
#include "base/bytes.h"
#include "iceberg/value.h"

namespace intarsia {

struct AvroType {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kLong,  // Also int and enum.
    kFloat,
    kDouble,
    kBytes,  // Also string.
    kFixed,
    kRecord,
    kArray,
    kMap,
    kUnion
  };

  Kind kind = Kind::kNull;
  int field_id = -1;  // When it is a field of a record.
  int64_t size = 0;   // Of a fixed.
  std::vector<AvroType> children;
};

// Each call reads one value of the type that it is given.
class AvroDecoder {
 public:
  explicit AvroDecoder(std::string_view bytes) : in_(bytes) {}

  // Calls visit(field_id, type) for each field that is not null; `visit` reads or skips the value.
  template <typename Visit>
  void Record(const AvroType& record, Visit&& visit) {
    Require(record, AvroType::Kind::kRecord);
    for (const AvroType& field : record.children) {
      const AvroType& type = Branch(field);
      if (type.kind != AvroType::Kind::kNull) visit(field.field_id, type);
    }
  }

  // Calls visit(type) for each item.
  template <typename Visit>
  void Array(const AvroType& array, Visit&& visit) {
    Require(array, AvroType::Kind::kArray);
    for (int64_t count = BlockCount(); count > 0; count = BlockCount()) {
      const char* begin = in_.position();
      while (count-- > 0) {
        visit(Branch(array.children[0]));
        // A few bytes could otherwise stand for any number of them.
        if (in_.position() == begin) throw Malformed("a list has items of no size");
      }
    }
  }

  // Iceberg's maps with integer keys, which are most of a manifest. Calls visit(key, type) for each
  // value that is not null.
  template <typename Visit>
  void IntMap(const AvroType& array, Visit&& visit) {
    Array(array, [&](const AvroType& pair) {
      Require(pair, AvroType::Kind::kRecord);
      if (pair.children.size() != 2) throw Malformed("a map's entries are not pairs");
      const int key = Int(Branch(pair.children[0]));
      const AvroType& value = Branch(pair.children[1]);
      if (value.kind != AvroType::Kind::kNull) visit(key, value);
    });
  }

  int64_t Long(const AvroType& type) {
    Require(type, AvroType::Kind::kLong);
    return in_.ZigZag();
  }
  int Int(const AvroType& type) {
    const int64_t value = Long(type);
    if (!std::in_range<int>(value)) throw Malformed("a number is out of range");
    return static_cast<int>(value);
  }
  bool Boolean(const AvroType& type);
  std::string_view Bytes(const AvroType& type) {
    if (type.kind == AvroType::Kind::kFixed) return in_.Bytes(type.size);
    Require(type, AvroType::Kind::kBytes);
    return in_.Bytes(in_.ZigZag());
  }
  // A primitive, as a value of an Iceberg type that may since have been widened.
  Value Primitive(const AvroType& type, const Type& as);
  void Skip(const AvroType& type);

 private:
  friend class AvroFile;

  static void Require(const AvroType& type, AvroType::Kind kind) {
    if (type.kind != kind) throw Malformed("a field has the wrong Avro type");
  }
  const AvroType& Branch(const AvroType& type) {
    if (type.kind != AvroType::Kind::kUnion) return type;
    const auto index = static_cast<uint64_t>(in_.ZigZag());
    if (index >= type.children.size()) throw Malformed("a union has no such branch");
    return type.children[index];
  }
  int64_t BlockCount();

  ByteReader in_;
};

using AvroHeader = std::map<std::string, std::string>;

struct AvroBlock {
  int64_t records;
  std::string_view bytes;  // Compressed.
};

class AvroFile {
 public:
  // `bytes` must outlive this.
  explicit AvroFile(std::string_view bytes);

  const AvroHeader& header() const { return header_; }
  const std::vector<AvroBlock>& blocks() const { return blocks_; }
  // Whether it has our checksum, and so is as we wrote it.
  bool is_ours() const { return is_ours_; }
  void ForEachRecord(const std::function<void(AvroDecoder&, const AvroType&)>& read) const;

 private:
  AvroHeader header_;
  AvroType schema_;
  std::vector<AvroBlock> blocks_;
  bool is_ours_;
};

inline void PutAvroBytes(std::string& out, std::string_view bytes) {
  PutZigZag(out, std::ssize(bytes));
  out += bytes;
}

// A container of `count` records; write(i, out) appends the encoding of one.
std::string WriteAvroFile(const std::string& schema, AvroHeader header, size_t count,
                          const std::function<void(size_t, std::string&)>& write);

}  // namespace intarsia
