#include "parquet/thrift.h"

#include <algorithm>

#include "base/bytes.h"

namespace intarsia {
namespace {

constexpr int kMaxThriftDepth = 32;
// A member or an item can be one byte in the file, and takes many more once it is read.
constexpr size_t kMaxThriftMembers = 256;
constexpr uint64_t kMaxThriftItems = 1 << 22;
// Sizes and offsets are summed over a row group's chunks, and must not overflow. A larger number
// counts as missing.
constexpr int64_t kMaxThriftInteger = int64_t{1} << 40;

bool IsFlag(ThriftType type) { return type == ThriftType::kTrue || type == ThriftType::kFalse; }

std::pair<ThriftType, uint64_t> ReadListHeader(ByteReader& in) {
  const auto header = in.Fixed<uint8_t>();
  const uint64_t count = header >> 4 == 15 ? in.Varint() : header >> 4;
  if (count > in.remaining()) throw Malformed("a list is longer than its footer");
  if (count > kMaxThriftItems) throw Malformed("a list in its footer has over 2^22 items");
  return {static_cast<ThriftType>(header & 15), count};
}

void SkipAnyValue(ByteReader& in, ThriftType type, int depth);

// Most values are numbers.
inline void SkipValue(ByteReader& in, ThriftType type, int depth) {
  if (type >= ThriftType::kI16 && type <= ThriftType::kI64) {
    in.Varint();
  } else {
    SkipAnyValue(in, type, depth);
  }
}

// Calls read(id, type) for each member of the struct that begins here, to move past its value.
template <typename Read>
void ReadMembers(ByteReader& in, Read&& read) {
  int16_t id = 0;
  for (auto header = in.Fixed<uint8_t>(); header != 0; header = in.Fixed<uint8_t>()) {
    id = static_cast<int16_t>(header >> 4 == 0 ? in.ZigZag() : id + (header >> 4));
    read(id, static_cast<ThriftType>(header & 15));
  }
}

void SkipMember(ByteReader& in, ThriftType type, int depth) {
  if (!IsFlag(type)) SkipValue(in, type, depth + 1);  // A member's flag is its type.
}

void SkipAnyValue(ByteReader& in, ThriftType type, int depth) {
  if (depth > kMaxThriftDepth) throw Malformed("its footer is nested too deeply");
  switch (type) {
    case ThriftType::kTrue:
    case ThriftType::kFalse:
    case ThriftType::kByte:
      in.Bytes(1);
      return;
    case ThriftType::kI16:
    case ThriftType::kI32:
    case ThriftType::kI64:
      in.Varint();
      return;
    case ThriftType::kDouble:
    case ThriftType::kUuid:
      in.Bytes(type == ThriftType::kUuid ? 16 : 8);
      return;
    case ThriftType::kBinary:
      in.Bytes(in.Varint());
      return;
    case ThriftType::kList:
    case ThriftType::kSet:
      for (auto [item, count] = ReadListHeader(in); count > 0; --count)
        SkipValue(in, item, depth + 1);
      return;
    case ThriftType::kMap: {
      uint64_t count = in.Varint();
      for (const int types = count > 0 ? in.Fixed<uint8_t>() : 0; count > 0; --count) {
        SkipValue(in, static_cast<ThriftType>(types >> 4), depth + 1);
        SkipValue(in, static_cast<ThriftType>(types & 15), depth + 1);
      }
      return;
    }
    case ThriftType::kStruct:
      return ReadMembers(in, [&](int, ThriftType member) { SkipMember(in, member, depth); });
  }
  throw Malformed("its footer is damaged");
}

}  // namespace

void ThriftList::AddBinary(std::string_view bytes) {
  PutVarint(items_, bytes.size());
  Add(bytes);
}

std::string ThriftList::Encode() const {
  std::string out(
      1, static_cast<char>((std::min<size_t>(count_, 15) << 4) | static_cast<size_t>(type_)));
  if (count_ >= 15) PutVarint(out, count_);
  return out + items_;
}

ThriftStruct::ThriftStruct(std::string_view bytes) : ThriftStruct(bytes, 0, nullptr) {}

ThriftStruct::ThriftStruct(std::string_view bytes, int id, const ItemReader& read_item, int depth) {
  ByteReader in(bytes);
  members_.reserve(8);
  ReadMembers(in, [&](int member, ThriftType type) {
    if (members_.size() == kMaxThriftMembers) throw Malformed("its footer is damaged");
    const char* begin = in.position();
    if (read_item && member == id && type == ThriftType::kList) {
      auto [item, count] = ReadListHeader(in);
      if (Has(id) || (count > 0 && item != ThriftType::kStruct))
        throw Malformed("its footer is damaged");
      for (; count > 0; --count) in.Bytes(read_item({in.position(), in.remaining()}));
    } else {
      SkipMember(in, type, depth);
    }
    members_.push_back({member, type, {begin, in.position()}, {}});
  });
  parsed_size_ = bytes.size() - in.remaining();
}

size_t ThriftStruct::SizeOf(std::string_view bytes, int depth) {
  ByteReader in(bytes);
  SkipValue(in, ThriftType::kStruct, depth);
  return bytes.size() - in.remaining();
}

const ThriftStruct::Member* ThriftStruct::Find(int id) const {
  const auto found = std::ranges::find(members_, id, &Member::id);
  return found == members_.end() ? nullptr : &*found;
}

// Thrift ignores a member of an unexpected type, and some writers have relied on that.
const ThriftStruct::Member* ThriftStruct::Find(int id, ThriftType type) const {
  const Member* member = Find(id);
  return member != nullptr && member->type == type ? member : nullptr;
}

std::optional<int64_t> ThriftStruct::Integer(int id) const {
  const Member* member = Find(id);
  if (member == nullptr || member->type < ThriftType::kI16 || member->type > ThriftType::kI64) {
    return std::nullopt;
  }
  const int64_t value = ByteReader(member->bytes()).ZigZag();
  if (value > kMaxThriftInteger || value < -kMaxThriftInteger) return std::nullopt;
  return value;
}

int64_t ThriftStruct::RequiredInteger(int id) const {
  const int64_t value = Integer(id).value_or(-1);
  if (value < 0) throw Malformed("a number in its footer is missing, negative or above 2^40");
  return value;
}

bool ThriftStruct::Flag(int id) const { return Find(id, ThriftType::kTrue) != nullptr; }

std::optional<std::string_view> ThriftStruct::Binary(int id) const {
  const Member* member = Find(id, ThriftType::kBinary);
  if (member == nullptr) return std::nullopt;
  ByteReader in(member->bytes());
  return in.Bytes(in.Varint());
}

ThriftStruct ThriftStruct::Struct(int id) const {
  const Member* member = Find(id, ThriftType::kStruct);
  return member == nullptr ? ThriftStruct() : ThriftStruct(member->bytes());
}

std::vector<std::string_view> ThriftStruct::List(int id) const {
  std::vector<std::string_view> items;
  const Member* member = Find(id, ThriftType::kList);
  if (member == nullptr) return items;
  ByteReader in(member->bytes());
  for (auto [type, count] = ReadListHeader(in); count > 0; --count) {
    const char* begin = in.position();
    SkipValue(in, type, 0);
    items.emplace_back(begin, in.position());
  }
  return items;
}

void ThriftStruct::Set(int id, ThriftType type, std::string bytes) {
  Remove(id);
  const auto after = std::ranges::find_if(members_, [&](const Member& m) { return m.id > id; });
  members_.insert(after, {id, type, {}, std::move(bytes)});
}

void ThriftStruct::SetInteger(int id, ThriftType type, int64_t value) {
  std::string bytes;
  PutZigZag(bytes, value);
  Set(id, type, std::move(bytes));
}

void ThriftStruct::SetFlag(int id, bool value) {
  Set(id, value ? ThriftType::kTrue : ThriftType::kFalse, "");
}

void ThriftStruct::SetBinary(int id, std::string_view bytes) {
  std::string encoded;
  PutSized(encoded, bytes);
  Set(id, ThriftType::kBinary, std::move(encoded));
}

void ThriftStruct::SetStruct(int id, const ThriftStruct& value) {
  Set(id, ThriftType::kStruct, value.Encode());
}

void ThriftStruct::SetList(int id, const ThriftList& list) {
  Set(id, ThriftType::kList, list.Encode());
}

void ThriftStruct::Remove(int id) {
  std::erase_if(members_, [&](const Member& member) { return member.id == id; });
}

std::string ThriftStruct::Encode() const {
  std::string out;
  int previous = 0;
  for (const Member& member : members_) {
    const int delta = member.id - previous;
    const bool is_short = delta > 0 && delta <= 15;
    out += static_cast<char>((is_short ? delta << 4 : 0) | static_cast<int>(member.type));
    if (!is_short) PutZigZag(out, member.id);
    out += member.bytes();
    previous = member.id;
  }
  out += '\0';
  return out;
}

}  // namespace intarsia
