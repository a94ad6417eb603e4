#include "keys/key_summary.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "iceberg/value.h"

namespace intarsia {
namespace {

constexpr const char* kFooterKey = "intarsia.key-summary";
constexpr size_t kChecksumBytes = 8;

// Differences wrap around, so that they fit whatever the numbers are.
uint64_t Minus(int64_t a, int64_t b) { return static_cast<uint64_t>(a) - static_cast<uint64_t>(b); }
int64_t Plus(int64_t a, uint64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }

Value ReadEntityValue(ByteReader& in, const Type& type) {
  const std::string_view bytes = in.Bytes(in.Varint());
  const Value value = DecodeValue(bytes, type);
  // A column can have been widened since, but never narrowed.
  const int width = type.id == TypeId::kUuid ? 16 : type.length;
  if (IsNull(value) || EncodeValue(value, type).size() < bytes.size() ||
      (width > 0 && std::ssize(bytes) != width)) {
    throw Malformed("an entity does not fit its type");
  }
  return value;
}

}  // namespace

std::optional<KeySummaries> KeySummaries::For(const std::optional<TimeSeriesKey>& key) {
  if (!key || key->fields.empty() || !key->spec.index_granularity) return std::nullopt;
  return KeySummaries(*key);
}

KeySummaries::KeySummaries(const TimeSeriesKey& key) : key_(key.fields), buckets_(key) {
  std::vector<std::string> ids;
  for (const Field& field : key.fields) ids.push_back(std::to_string(field.id));
  signature_ = Cat("1;", Join(ids, ","), ";", *key.spec.index_granularity, ";",
                   key.spec.timezone.value_or(""));
  if (const std::string numbering = buckets_.signature(); !numbering.empty())
    signature_ += Cat(";", numbering);
}

std::string KeySummaries::Header(int64_t rows) const {
  std::string header;
  PutSized(header, signature_);
  PutVarint(header, rows);
  return header;
}

FilledBuckets KeySummaries::Summarize(const Arrays& keys) const {
  std::vector<Runs> entities;
  for (size_t i = 0; i + 1 < keys.size(); ++i) entities.push_back(RunsOfOne(keys[i]));
  return FilledBuckets::Of(CommonRuns(entities, static_cast<uint32_t>(keys.back()->length())),
                           keys.back(), buckets_);
}

FooterExtras KeySummaries::Write(std::vector<FilledBuckets> parts, int64_t rows,
                                 int64_t size_bytes) const {
  const FilledBuckets filled = Merged(std::move(parts));
  const int64_t most_bytes = std::max<int64_t>(4096, size_bytes / 16);
  std::string blob = Header(rows);
  for (size_t entity = 0; entity < filled.size() && std::ssize(blob) <= most_bytes; ++entity) {
    for (size_t i = 0; const ArrayPtr& column : filled.entities.columns)
      PutSized(blob, EncodeValue(ValueAt(*column, static_cast<int64_t>(entity)), key_[i++].type));
    const auto runs = filled.RunsOf(entity);
    PutVarint(blob, runs.size());
    for (int64_t previous = 0; const auto [first, last] : runs) {
      PutZigZag(blob, static_cast<int64_t>(Minus(first, std::exchange(previous, last))));
      PutVarint(blob, Minus(last, first));
    }
  }
  if (std::ssize(blob) > most_bytes) return {};
  PutFixed(blob, HashBytes(blob));
  return {.blobs = {{kFooterKey, std::move(blob)}}};
}

std::optional<std::string> KeySummaries::ValidBlob(const ParquetFile& file) const {
  auto blob = WhileReading("Parquet file", file.path(), [&] { return file.Blob(kFooterKey); });
  const std::string header = Header(file.rows());
  if (!blob || blob->size() < header.size() + kChecksumBytes || !blob->starts_with(header))
    return std::nullopt;
  const size_t length = blob->size() - kChecksumBytes;
  return LoadFixed<uint64_t>(blob->data() + length) == HashBytes({blob->data(), length})
             ? blob
             : std::nullopt;
}

FooterExtras KeySummaries::Carry(const ParquetFile& file) const {
  auto blob = ValidBlob(file);
  return blob ? FooterExtras{.blobs = {{kFooterKey, *std::move(blob)}}} : FooterExtras();
}

std::optional<FilledBuckets> KeySummaries::Read(const ParquetFile& file) const {
  const auto blob = ValidBlob(file);
  if (!blob) return std::nullopt;
  try {
    ByteReader in(*blob);
    in.Bytes(Header(file.rows()).size());
    const bool is_narrow =
        key().back().type.id == TypeId::kInt || key().back().type.id == TypeId::kDate;
    const int64_t lowest = buckets_.NumberOf(is_narrow ? INT32_MIN : INT64_MIN);
    const int64_t highest = buckets_.NumberOf(is_narrow ? INT32_MAX : INT64_MAX);
    FilledBuckets filled;
    std::vector<Values> entities(key_.size() - 1);
    while (in.remaining() > kChecksumBytes) {
      for (size_t i = 0; i < entities.size(); ++i)
        entities[i].push_back(ReadEntityValue(in, key_[i].type));
      int64_t last = 0;
      for (uint64_t count = in.Varint(); count > 0; --count) {
        const int64_t first = Plus(last, in.ZigZag());
        last = Plus(first, in.Varint());
        if (first < lowest || last < first || last > highest) return std::nullopt;
        filled.runs.push_back({first, last});
      }
      filled.entities.ends.push_back(static_cast<uint32_t>(filled.runs.size()));
    }
    for (size_t i = 0; i < entities.size(); ++i)
      filled.entities.columns.push_back(ArrayFromValues(entities[i], key_[i].type));
    return filled;
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace intarsia
