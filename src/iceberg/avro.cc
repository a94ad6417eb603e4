#include "iceberg/avro.h"

#include <deque>

#include "base/compression.h"
#include "base/hash.h"
#include "iceberg/json.h"

namespace intarsia {
namespace {

using AvroKind = AvroType::Kind;

constexpr std::string_view kAvroMagic = "Obj\x01";
constexpr size_t kSyncBytes = 16;
constexpr int kMaxAvroDepth = 64;

// Avro has no checksum and no end marker, but its sync marker may be any bytes. Ours is this tag
// and the checksums of the header and of the blocks, which other readers need not know.
constexpr std::string_view kSyncTag = "\x9D\x49\xE7\x54\xB3\x0A\xC6\x81";

std::string CheckedSync(std::string_view header, const std::vector<AvroBlock>& blocks) {
  std::string digests;
  for (const auto& [records, bytes] : blocks) {
    PutFixed(digests, records);
    PutFixed(digests, Crc32(bytes));
  }
  std::string sync(kSyncTag);
  PutFixed(sync, Crc32(header));
  PutFixed(sync, Crc32(digests));
  return sync;
}

int DepthOf(const AvroType& type) {
  int deepest = 0;
  for (const AvroType& child : type.children) deepest = std::max(deepest, DepthOf(child));
  return deepest + 1;
}

class AvroSchemaParser {
 public:
  AvroType Parse(const Json& json) {
    Spend(1);
    AvroType type = ParseType(json);
    // Names that refer to names can nest far deeper than the JSON does.
    if (DepthOf(type) > kMaxAvroDepth) throw Malformed("its Avro schema is nested too deeply");
    return type;
  }

 private:
  AvroType ParseType(const Json& json) {
    if (json.is_string()) return ByName(json.get<std::string>());
    if (json.is_array()) {
      AvroType choice{AvroKind::kUnion};
      for (const Json& branch : json) choice.children.push_back(Parse(branch));
      return choice;
    }
    const Json& kind = Member(json, "type");
    if (kind == "array")
      return {.kind = AvroKind::kArray, .children = {Parse(Member(json, "items"))}};
    if (kind == "map") return {.kind = AvroKind::kMap, .children = {Parse(Member(json, "values"))}};
    if (kind != "record" && kind != "fixed" && kind != "enum") return Parse(kind);

    const int64_t spent_before = spent_;
    AvroType type{kind == "record" ? AvroKind::kRecord : AvroKind::kLong};
    if (kind == "fixed") type = {.kind = AvroKind::kFixed, .size = Get<int>(json, "size")};
    for (const Json& field : GetArray(json, "fields")) {
      type.children.push_back(Parse(Member(field, "type")));
      type.children.back().field_id = GetOptional<int>(field, "field-id").value_or(-1);
    }
    named_[ShortName(Get<std::string>(json, "name"))] = {type, spent_ - spent_before};
    return type;
  }

  static std::string ShortName(const std::string& name) { return name.substr(name.rfind('.') + 1); }

  // Names that refer to names could otherwise expand without limit.
  void Spend(int64_t nodes) {
    spent_ += nodes;
    if (spent_ > 20'000) throw Malformed("its Avro schema is too large");
  }

  AvroType ByName(const std::string& name) {
    static const std::map<std::string, AvroKind> kPrimitives = {
        {"null", AvroKind::kNull},   {"boolean", AvroKind::kBoolean}, {"int", AvroKind::kLong},
        {"long", AvroKind::kLong},   {"float", AvroKind::kFloat},     {"double", AvroKind::kDouble},
        {"bytes", AvroKind::kBytes}, {"string", AvroKind::kBytes}};
    if (const auto found = kPrimitives.find(name); found != kPrimitives.end())
      return {found->second};
    const auto found = named_.find(ShortName(name));
    if (found == named_.end()) throw Malformed(Cat("the Avro type '", name, "' is not defined"));
    Spend(found->second.second);
    return found->second.first;
  }

  std::map<std::string, std::pair<AvroType, int64_t>> named_;
  int64_t spent_ = 0;
};

std::string DecodeBlock(const std::string& codec, std::string_view block) {
  if (codec == "null") return std::string(block);
  if (codec == "deflate") return Decompress(Compression::kDeflate, block);
  if (codec == "zstandard") return Decompress(Compression::kZstd, block);
  if (codec != "snappy") throw Malformed(Cat("its Avro codec '", codec, "' is not supported"));
  ByteReader in(block);
  std::string bytes = Decompress(Compression::kSnappy, in.Bytes(block.size() - 4));
  if (__builtin_bswap32(in.Fixed<uint32_t>()) != Crc32(bytes))
    throw Malformed("a block is damaged");
  return bytes;
}

}  // namespace

int64_t AvroDecoder::BlockCount() {
  const int64_t count = in_.ZigZag();
  if (count < 0) in_.ZigZag();  // The block's size in bytes.
  const auto limit = static_cast<int64_t>(in_.remaining());
  if (count > limit || count < -limit) throw Malformed("a list is longer than its block");
  return count < 0 ? -count : count;
}

bool AvroDecoder::Boolean(const AvroType& type) {
  Require(type, AvroKind::kBoolean);
  return in_.Fixed<uint8_t>() != 0;
}

Value AvroDecoder::Primitive(const AvroType& type, const Type& as) {
  const bool any = as.id == TypeId::kUnknown;
  if (type.kind == AvroKind::kLong && (as.id == TypeId::kInt || as.id == TypeId::kDate)) {
    return int64_t{Int(type)};
  }
  if (type.kind == AvroKind::kLong && (any || as.is_integral())) return Long(type);
  if (type.kind == AvroKind::kBoolean && (any || as.id == TypeId::kBoolean)) return Boolean(type);
  if (type.kind == AvroKind::kFloat && (any || as.is_floating())) return double{in_.Fixed<float>()};
  if (type.kind == AvroKind::kDouble && (any || as.is_floating())) return in_.Fixed<double>();
  const std::string_view bytes = Bytes(type);
  if (as.id == TypeId::kUuid && bytes.size() != 16) {
    if (auto uuid = ParseUuid(bytes)) return *std::move(uuid);
  } else if (any || as.is_bytes()) {
    if (as.id != TypeId::kFixed || std::ssize(bytes) == as.length) return std::string(bytes);
  } else if (as.id == TypeId::kDecimal && !bytes.empty() && bytes.size() <= 16) {
    return DecodeValue(bytes, as);
  }
  throw Malformed(Cat("a partition value is not a ", ToString(as)));
}

void AvroDecoder::Skip(const AvroType& type) {
  switch (type.kind) {
    case AvroKind::kNull:
      return;
    case AvroKind::kUnion:
      return Skip(Branch(type));
    case AvroKind::kRecord:
      return Record(type, [&](int, const AvroType& field) { Skip(field); });
    case AvroKind::kArray:
      return Array(type, [&](const AvroType& item) { Skip(item); });
    case AvroKind::kMap:
      for (int64_t count = BlockCount(); count > 0; count = BlockCount()) {
        while (count-- > 0) {
          in_.Bytes(in_.ZigZag());
          Skip(type.children[0]);
        }
      }
      return;
    default:
      Primitive(type, Type{});
  }
}

AvroFile::AvroFile(std::string_view bytes) {
  if (!bytes.starts_with(kAvroMagic)) throw Malformed("it is not an Avro file");
  AvroDecoder decoder(bytes.substr(kAvroMagic.size()));
  ByteReader& in = decoder.in_;
  for (int64_t count = decoder.BlockCount(); count > 0; count = decoder.BlockCount()) {
    while (count-- > 0) {
      const std::string key(in.Bytes(in.ZigZag()));
      header_[key] = in.Bytes(in.ZigZag());
    }
  }
  const std::string_view header(bytes.data(), in.position());
  const std::string_view sync = in.Bytes(kSyncBytes);
  // Each record names a file of its own, which no codec can do in less than two bits.
  for (int64_t records_left = 4 * std::ssize(bytes); in.remaining() > 0;) {
    const int64_t records = in.ZigZag();
    blocks_.push_back({records, in.Bytes(in.ZigZag())});
    if (in.Bytes(kSyncBytes) != sync || records < 0) throw Malformed("a block is damaged");
    if ((records_left -= records) < 0) throw Malformed("it has more records than can fit");
  }
  is_ours_ = sync.starts_with(kSyncTag);
  if (is_ours_ && sync != CheckedSync(header, blocks_)) {
    throw Malformed("its checksum is wrong, so it is damaged or cut off");
  }
  header_.try_emplace("avro.codec", "null");
  // A table's manifests mostly share one schema, which costs more to parse than a small file.
  thread_local std::optional<std::pair<std::string, AvroType>> last;
  const std::string& text = header_["avro.schema"];
  if (!last || last->first != text) last = {text, AvroSchemaParser().Parse(ParseJson(text))};
  schema_ = last->second;
}

void AvroFile::ForEachRecord(const std::function<void(AvroDecoder&, const AvroType&)>& read) const {
  for (const auto& [records, bytes] : blocks_) {
    const std::string block = DecodeBlock(header_.at("avro.codec"), bytes);
    AvroDecoder decoder(block);
    for (int64_t i = 0; i < records; ++i) read(decoder, schema_);
    if (decoder.in_.remaining() > 0) throw Malformed("a block holds more than its records");
  }
}

std::string WriteAvroFile(const std::string& schema, AvroHeader header, size_t count,
                          const std::function<void(size_t, std::string&)>& write) {
  constexpr size_t kBlockBytes = 1 << 20;
  header["avro.schema"] = schema;
  header["avro.codec"] = "deflate";
  std::string out(kAvroMagic);
  PutZigZag(out, std::ssize(header));
  for (const auto& [key, value] : header) {
    PutAvroBytes(out, key);
    PutAvroBytes(out, value);
  }
  PutZigZag(out, 0);
  std::deque<std::string> compressed;
  std::vector<AvroBlock> blocks;
  for (size_t next = 0; next < count;) {
    std::string block;
    int64_t records = 0;
    for (; next < count && block.size() < kBlockBytes; ++records) write(next++, block);
    blocks.push_back({records, compressed.emplace_back(Compress(Compression::kDeflate, block))});
  }
  const std::string sync = CheckedSync(out, blocks);
  out += sync;
  for (const auto& [records, bytes] : blocks) {
    PutZigZag(out, records);
    PutAvroBytes(out, bytes);
    out += sync;
  }
  return out;
}

}  // namespace intarsia
