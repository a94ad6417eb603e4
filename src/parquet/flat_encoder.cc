#include "parquet/flat_encoder.h"

#include <arrow/util/bit_run_reader.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include "base/short_bytes.h"
#include "parquet/flat_types.h"
#include "parquet/hybrid.h"
#include "parquet/pages.h"

namespace intarsia {
namespace {

template <typename T>
std::string_view RawBytes(const T& value) {
  if constexpr (kIsBytes<T>) {
    return value;
  } else {
    return {reinterpret_cast<const char*>(&value), sizeof(T)};
  }
}

template <typename T>
int64_t PlainSize(const T& value) {
  return std::ssize(RawBytes(value)) + (kIsBytes<T> ? 4 : 0);
}

// Numbers are plain as they lie; strings are laid out in `scratch`.
template <typename T>
std::string_view PlainBytes(std::span<const T> values, std::string& scratch) {
  if constexpr (kIsBytes<T>) {
    size_t size = 0;
    for (const T& value : values) size += PlainSize(value);
    scratch.resize(size);
    char* out = scratch.data();
    for (const T& value : values) {
      const auto length = static_cast<uint32_t>(value.size());
      std::memcpy(out, &length, sizeof(length));
      out += sizeof(length) + value.copy(out + sizeof(length), length);
    }
    return scratch;
  } else {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
  }
}

template <typename T>
auto BitsOf(const T& number) {
  return std::bit_cast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(number);
}

template <typename T>
uint64_t HashOf(const T& value) {
  if constexpr (kIsBytes<T>) {
    return QuickHash(value);
  } else {
    return MixBits(0, BitsOf(value));
  }
}

// Values are told apart by their bytes, which keeps each zero and each NaN as it is.
template <typename T>
bool AreSame(const T& a, const T& b) {
  if constexpr (kIsBytes<T>) {
    return SameBytes(a, b);
  } else {
    return BitsOf(a) == BitsOf(b);
  }
}

template <typename T>
class ValueDictionary {
 public:
  // Nothing if the distinct values pass the limit. There must be a value.
  static std::optional<ValueDictionary> Of(std::span<const T> values, size_t expected,
                                           int64_t limit_bytes) {
    ValueDictionary dictionary;
    dictionary.indices.resize(values.size());
    dictionary.entries.reserve(expected);
    dictionary.Rehash(std::clamp<int>(std::bit_width(expected * 8), 4, 18));
    dictionary.room_bytes_ = limit_bytes;
    dictionary.Add(values[0]);
    std::array<uint16_t, kBlockValues> missed{};
    for (size_t begin = 0; begin < values.size(); begin += kBlockValues) {
      const auto block = values.subspan(begin, std::min(kBlockValues, values.size() - begin));
      uint32_t* indices = dictionary.indices.data() + begin;
      const size_t misses = dictionary.Guess(block, indices, missed.data());
      for (const size_t i : std::span(missed).first(misses)) indices[i] = dictionary.Add(block[i]);
      if (dictionary.room_bytes_ < 0) return std::nullopt;
    }
    return dictionary;
  }

  std::vector<T> entries;
  std::vector<uint32_t> indices;

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  static constexpr size_t kBlockValues = 256;

  // Tries only each value's first slot, which takes no branch that could be mispredicted. Returns
  // how many guesses were wrong, and lists them in `missed`.
  size_t Guess(std::span<const T> values, uint32_t* guesses, uint16_t* missed) const {
    const uint32_t* slots = slots_.data();
    const T* known = entries.data();
    const auto last = static_cast<uint32_t>(entries.size() - 1);
    const int shift = 64 - bits_;
    size_t misses = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const uint32_t guess = std::min(last, slots[HashOf(values[i]) >> shift]);
      guesses[i] = guess;
      missed[misses] = static_cast<uint16_t>(i);
      misses += static_cast<size_t>(!AreSame(known[guess], values[i]));
    }
    return misses;
  }

  uint32_t Add(const T& value) {
    uint32_t& slot = SlotOf(value);
    if (slot != kFree) return slot;
    const uint32_t index = slot = static_cast<uint32_t>(entries.size());
    entries.push_back(value);
    room_bytes_ -= PlainSize(value);
    // Sparse, since a collision makes a guess wrong, but less so where it would outgrow the cache.
    if (entries.size() * (bits_ < 18 ? 8 : 3) > slots_.size()) Rehash(bits_ + (bits_ < 16 ? 2 : 1));
    return index;
  }

  uint32_t& SlotOf(const T& value) {
    size_t slot = HashOf(value) >> (64 - bits_);
    while (slots_[slot] != kFree && !AreSame(entries[slots_[slot]], value))
      slot = (slot + 1) & (slots_.size() - 1);
    return slots_[slot];
  }

  void Rehash(int bits) {
    bits_ = bits;
    slots_.assign(size_t{1} << bits, kFree);
    for (uint32_t index = 0; index < entries.size(); ++index) SlotOf(entries[index]) = index;
  }

  int64_t room_bytes_ = 0;
  int bits_ = 0;
  std::vector<uint32_t> slots_;
};

template <typename T>
bool IsNotANumber(const T& value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

// Returns whether it met a NaN, which is in no bound.
template <typename T>
bool SetMinAndMax(std::span<const T> values, ThriftStruct& statistics) {
  constexpr size_t kMaxStatisticBytes = 4096;
  const auto first = std::ranges::find_if_not(values, IsNotANumber<T>);
  if (first == values.end()) return !values.empty();
  T min = *first;
  T max = *first;
  bool has_nan = false;
  for (const T& value : values) {
    min = value < min ? value : min;
    max = value > max ? value : max;
    has_nan |= IsNotANumber(value);
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (min == 0) min = -T{0};
    if (max == 0) max = T{0};
  }
  if (std::max(RawBytes(min).size(), RawBytes(max).size()) > kMaxStatisticBytes) return has_nan;
  statistics.SetBinary(pq::statistics::kMin, RawBytes(min));
  statistics.SetBinary(pq::statistics::kMax, RawBytes(max));
  statistics.SetFlag(pq::statistics::kMinIsExact, true);
  statistics.SetFlag(pq::statistics::kMaxIsExact, true);
  if (!kIsBytes<T>) {
    statistics.SetBinary(pq::statistics::kSignedMin, RawBytes(min));
    statistics.SetBinary(pq::statistics::kSignedMax, RawBytes(max));
  }
  return has_nan;
}

template <typename T>
class FlatEncoder {
 public:
  FlatEncoder(const arrow::Array& array, bool is_required,
              std::optional<int64_t> dictionary_entries, const EncodeOptions& options)
      : array_(array), is_required_(is_required), options_(options), present_(PresentValues()) {
    if (dictionary_entries && !present_.empty())
      dictionary_ =
          ValueDictionary<T>::Of(present_, *dictionary_entries, options.dictionary_size_bytes);
  }

  int64_t ExpectedBytes() const {
    return dictionary_ ? (2 * array_.length()) + (4 * std::ssize(dictionary_->entries))
                       : SizeInBytes(array_);
  }

  void WritePages(PageWriter& writer) const {
    std::string scratch;
    if (dictionary_)
      writer.AddDictionary(std::ssize(dictionary_->entries),
                           PlainBytes<T>(dictionary_->entries, scratch));
    int64_t row = 0;
    size_t value = 0;
    do {
      const auto [rows, count] = NextPage(row, value);
      if (dictionary_) {
        const int width = std::max<int>(1, std::bit_width(dictionary_->entries.size() - 1));
        scratch.assign(1, static_cast<char>(width));
        PutHybrid(scratch, std::span(dictionary_->indices).subspan(value, count), width);
        writer.AddData(rows, pq::encoding::kHybridDictionary, Levels(row, rows, count), scratch);
      } else {
        writer.AddData(rows, pq::encoding::kPlain, Levels(row, rows, count),
                       PlainBytes(present_.subspan(value, count), scratch));
      }
      row += rows;
      value += count;
    } while (row < array_.length());
  }

  ThriftStruct Statistics() const {
    ThriftStruct statistics;
    const bool has_nan =
        SetMinAndMax(dictionary_ ? std::span<const T>(dictionary_->entries) : present_, statistics);
    statistics.SetInteger(pq::statistics::kNulls, ThriftType::kI64, array_.null_count());
    if (std::is_floating_point_v<T>) {
      statistics.SetInteger(pq::statistics::kNans, ThriftType::kI64,
                            has_nan ? std::ranges::count_if(present_, IsNotANumber<T>) : 0);
    }
    return statistics;
  }

 private:
  // Their places count from `first_row`.
  void ForEachRunOfValues(int64_t first_row, int64_t rows, const auto& visit) const {
    arrow::internal::VisitSetBitRunsVoid(array_.null_bitmap_data(), array_.offset() + first_row,
                                         rows, visit);
  }

  std::span<const T> PresentValues() {
    if constexpr (!kIsBytes<T>) {
      if (array_.null_count() == 0) return ValuesOf<T>(array_);
    }
    copied_.reserve(array_.length() - array_.null_count());
    ForEachRunOfValues(0, array_.length(), [&](int64_t first, int64_t count) {
      if constexpr (kIsBytes<T>) {
        for (int64_t row = first; row < first + count; ++row)
          copied_.push_back(static_cast<const arrow::LargeBinaryArray&>(array_).GetView(row));
      } else {
        const auto run = ValuesOf<T>(array_).subspan(first, count);
        copied_.insert(copied_.end(), run.begin(), run.end());
      }
    });
    return copied_;
  }

  // Its rows, and the values among them. It passes the size limit only if it has one value.
  std::pair<int64_t, size_t> NextPage(int64_t first_row, size_t first_value) const {
    const int64_t max_rows =
        std::min(std::max<int64_t>(1, options_.page_row_limit), array_.length() - first_row);
    const bool has_nulls = array_.null_count() > 0;
    if (dictionary_ || !kIsBytes<T>) {
      const int64_t each_bytes = dictionary_ ? 2 : sizeof(T);
      const int64_t rows =
          std::min(max_rows, std::max<int64_t>(1, options_.page_size_bytes / each_bytes));
      return {rows, has_nulls ? rows - array_.Slice(first_row, rows)->null_count() : rows};
    }
    int64_t rows = 0;
    size_t count = 0;
    for (int64_t bytes = 0; rows < max_rows; ++rows) {
      if (has_nulls && array_.IsNull(first_row + rows)) continue;
      bytes += PlainSize(present_[first_value + count]);
      if (count > 0 && bytes > options_.page_size_bytes) break;
      ++count;
    }
    return {rows, count};
  }

  // 1 for a value and 0 for a null, after their length in bytes.
  std::string Levels(int64_t first_row, int64_t rows, size_t count) const {
    if (is_required_) return "";
    std::string runs;
    if (std::cmp_equal(rows, count)) {
      PutVarint(runs, count << 1);
      runs += '\1';
    } else {
      std::vector<uint32_t> levels(rows);
      ForEachRunOfValues(first_row, rows, [&](int64_t first, int64_t length) {
        std::fill_n(levels.begin() + first, length, 1);
      });
      PutHybrid(runs, levels, 1);
    }
    std::string bytes;
    PutFixed(bytes, static_cast<uint32_t>(runs.size()));
    return bytes + runs;
  }

  const arrow::Array& array_;
  const bool is_required_;
  const EncodeOptions& options_;
  std::vector<T> copied_;
  const std::span<const T> present_;
  std::optional<ValueDictionary<T>> dictionary_;
};

ThriftList ListOfOne(const ThriftStruct& item) {
  ThriftList list;
  list.Add(item.Encode());
  return list;
}

// Only what the assembler reads.
std::string FooterOfOneChunk(const ThriftStruct& element, const ThriftStruct& metadata,
                             int64_t rows) {
  ThriftStruct root;
  root.SetInteger(pq::element::kChildren, ThriftType::kI32, 1);
  ThriftList schema = ListOfOne(root);
  schema.Add(element.Encode());
  ThriftStruct chunk;
  chunk.SetStruct(pq::chunk::kMetadata, metadata);
  ThriftStruct group;
  group.SetList(pq::group::kChunks, ListOfOne(chunk));
  group.SetInteger(pq::group::kRows, ThriftType::kI64, rows);
  ThriftStruct order;
  order.SetStruct(pq::kTypeDefinedOrder, {});
  ThriftStruct footer;
  footer.SetList(pq::file::kSchema, schema);
  footer.SetList(pq::file::kRowGroups, ListOfOne(group));
  footer.SetList(pq::file::kColumnOrders, ListOfOne(order));
  return footer.Encode();
}

}  // namespace

std::shared_ptr<arrow::Buffer> EncodeFlat(const Field& field, ThriftStruct element,
                                          const arrow::Array& values,
                                          std::optional<int64_t> dictionary_entries,
                                          arrow::Compression::type codec,
                                          const EncodeOptions& options) {
  element.SetInteger(pq::element::kRepetition, ThriftType::kI32,
                     field.required ? pq::kRequired : pq::kOptional);
  element.SetBinary(pq::element::kName, field.name);
  element.SetInteger(pq::element::kFieldId, ThriftType::kI32, field.id);
  ThriftStruct metadata;
  metadata.SetInteger(pq::column::kType, ThriftType::kI32,
                      element.RequiredInteger(pq::element::kType));
  ThriftList path(ThriftType::kBinary);
  path.AddBinary(field.name);
  metadata.SetList(pq::column::kPath, path);
  return VisitFlat(element, [&]<typename T>(T) {
    const FlatEncoder<T> encoder(values, field.required, dictionary_entries, options);
    PageWriter writer(codec, options.compression_level, encoder.ExpectedBytes());
    encoder.WritePages(writer);
    writer.Describe(metadata);
    metadata.SetStruct(pq::column::kStatistics, encoder.Statistics());
    return writer.Finish(FooterOfOneChunk(element, metadata, values.length()));
  });
}

}  // namespace intarsia
