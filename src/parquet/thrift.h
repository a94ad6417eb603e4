// Thrift's compact protocol, one level at a time. Members that are not set again keep their bytes,
// so a footer loses nothing that we do not know about. Reading throws Malformed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace intarsia {

enum class ThriftType : uint8_t {
  kTrue = 1,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
  kUuid
};

// The encoded items of a list.
class ThriftList {
 public:
  explicit ThriftList(ThriftType type = ThriftType::kStruct) : type_(type) {}

  void Add(std::string_view encoded_item) {
    items_ += encoded_item;
    ++count_;
  }
  void AddBinary(std::string_view bytes);
  size_t size() const { return count_; }
  std::string Encode() const;

 private:
  ThriftType type_;
  size_t count_ = 0;
  std::string items_;
};

class ThriftStruct {
 public:
  ThriftStruct() = default;
  // Reads the struct at the start of `bytes`, which must outlive it.
  explicit ThriftStruct(std::string_view bytes);
  // The same, with each struct of the list `id` read by `read_item`, which is given the bytes from
  // the item on and returns its size. A wide footer is thus passed over once, not once per level.
  using ItemReader = std::function<size_t(std::string_view)>;
  // `depth` is the number of structs and lists around it, which count towards the limit.
  ThriftStruct(std::string_view bytes, int id, const ItemReader& read_item, int depth = 0);
  static size_t SizeOf(std::string_view bytes, int depth = 0);

  size_t parsed_size() const { return parsed_size_; }

  bool Has(int id) const { return Find(id) != nullptr; }
  std::optional<int64_t> Integer(int id) const;
  int64_t RequiredInteger(int id) const;
  bool Flag(int id) const;
  std::optional<std::string_view> Binary(int id) const;
  // These are empty if the member is absent.
  ThriftStruct Struct(int id) const;
  std::vector<std::string_view> List(int id) const;

  void SetInteger(int id, ThriftType type, int64_t value);
  void SetFlag(int id, bool value);
  void SetBinary(int id, std::string_view bytes);
  void SetStruct(int id, const ThriftStruct& value);
  void SetList(int id, const ThriftList& list);
  void Remove(int id);

  std::string Encode() const;

 private:
  struct Member {
    int id;
    ThriftType type;
    std::string_view borrowed;
    std::string owned;

    std::string_view bytes() const { return owned.empty() ? borrowed : owned; }
  };

  const Member* Find(int id) const;
  const Member* Find(int id, ThriftType type) const;
  void Set(int id, ThriftType type, std::string bytes);

  std::vector<Member> members_;
  size_t parsed_size_ = 0;
};

}  // namespace intarsia
