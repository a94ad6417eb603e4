#include "parquet/sample.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include "base/compression.h"
#include "base/short_bytes.h"

namespace intarsia {
namespace {

constexpr double kWorthwhileShare = 0.88;
constexpr size_t kBlockBytes = 4096;

ArrayPtr InnermostItems(ArrayPtr values) {
  while (values->type_id() == arrow::Type::LARGE_LIST)
    values = static_cast<const arrow::LargeListArray&>(*values).values();
  return values;
}

// A value that another has displaced is counted as new, so the count can be a tenth too low.
class RepeatCounter {
 public:
  explicit RepeatCounter(size_t capacity) : slots_(std::bit_ceil(4 * capacity)) {}

  void Add(std::string_view bytes) {
    const uint64_t hash = QuickHash(bytes);
    const uint32_t once = (static_cast<uint32_t>(hash >> 8) & ~kAgain) | 2;
    uint32_t& slot = slots_[(hash >> 40) & (slots_.size() - 1)];
    const uint32_t is_repeat = (slot & ~kAgain) == once ? kAgain : 0;
    ++added_;
    repeats_ += is_repeat;
    repeated_values_ += slot == once ? 1 : 0;
    slot = once | is_repeat;
  }
  int64_t repeats() const { return repeats_; }

  // In so many values, of which those added are a sample. This is Chao's estimate, which goes by
  // the values that were met just once, so that a few common ones do not hide many rare ones.
  double DistinctAmong(double count) const {
    const auto drawn = static_cast<double>(added_);
    const auto met = static_cast<double>(added_ - repeats_);
    const double once = met - static_cast<double>(repeated_values_);
    if (once == 0) return met;
    const double unmet = once * once / std::max(1.0, 2 * static_cast<double>(repeated_values_));
    return met - (unmet * std::expm1(-(count - drawn) * once / drawn / unmet));
  }

 private:
  static constexpr uint32_t kAgain = 1;

  std::vector<uint32_t> slots_;
  int64_t added_ = 0;
  int64_t repeats_ = 0;
  int64_t repeated_values_ = 0;
};

// With no repeated word to match, a codec can do no better than the entropy of single bytes.
// Finding that out takes a fraction of the time of a trial, which counts where there are thousands
// of columns.
bool IsNoise(std::string_view numbers) {
  RepeatCounter words(numbers.size() / 4);
  for (size_t at = 0; at + 4 <= numbers.size(); at += 4) words.Add(numbers.substr(at, 4));
  if (words.repeats() > 2) return false;
  std::array<int, 256> counts{};
  for (const char byte : numbers) ++counts[static_cast<uint8_t>(byte)];
  const auto size = static_cast<float>(numbers.size());
  float bits = 0;
  for (const int count : counts) {
    if (count > 0) bits += static_cast<float>(count) * std::log2(size / static_cast<float>(count));
  }
  // A small sample understates the entropy, and a codec also stores its tables.
  return bits >= (kWorthwhileShare - 0.02) * 8 * size;
}

}  // namespace

Sample::Sample(ArrayPtr values)
    : values_(InnermostItems(std::move(values))),
      is_bytes_(arrow::is_large_binary_like(values_->type_id())),
      width_(values_->type()->byte_width()) {}

// A dictionary that overflows has cost more than the rest of the write, so this is judged first.
std::optional<int64_t> Sample::DictionaryEntries() const {
  const int64_t rows = values_->length();
  if (!is_usable() || rows < 64) return rows;
  const auto draws =
      static_cast<int64_t>(std::min(8 * std::sqrt(rows), static_cast<double>(rows) / 2));
  const bool has_nulls = values_->null_count() > 0;
  const auto step = static_cast<double>(rows) / static_cast<double>(draws);
  std::vector<std::string_view> drawn;
  drawn.reserve(draws);
  for (int64_t i = 0; i < draws; ++i) {
    const auto jitter =
        static_cast<int64_t>(((MixBits(0, i) >> 32) * static_cast<uint64_t>(step)) >> 32);
    const int64_t row =
        std::min(rows - 1, static_cast<int64_t>(static_cast<double>(i) * step) + jitter);
    if (!has_nulls || values_->IsValid(row))
      __builtin_prefetch(drawn.emplace_back(BytesOf(row, 1)).data());
  }
  const int64_t present = rows - values_->null_count();
  if (drawn.size() < 32) return present;
  RepeatCounter counter(drawn.size());
  for (const std::string_view value : drawn) counter.Add(value);
  const auto distinct = static_cast<int64_t>(counter.DistinctAmong(static_cast<double>(present)));
  // An index takes two bytes that do not shrink. With few repeats, only costly values repay that.
  const auto are_costly = [&] {
    return CompressedShare() * static_cast<double>(BytesOf(0, rows).size()) >
           5 * static_cast<double>(present);
  };
  const bool suits = distinct <= present / 4 || (distinct <= present / 2 && are_costly());
  return suits ? std::optional(distinct) : std::nullopt;
}

bool Sample::Shrinks() const {
  if (!is_usable() || values_->null_count() > 0 || Block().size() < kBlockBytes) return true;
  if (!is_bytes_ && IsNoise(Block().substr(0, kBlockBytes / 2))) return false;
  return CompressedShare() < kWorthwhileShare;
}

std::string_view Sample::Block() const {
  const std::string_view bytes = BytesOf(0, values_->length());
  const size_t size = std::clamp(bytes.size() / 64, kBlockBytes, 16 * kBlockBytes);
  return bytes.size() < size ? bytes : bytes.substr((bytes.size() - size) / 16 * 8, size);
}

double Sample::CompressedShare() const {
  return static_cast<double>(Compress(Compression::kZstd, Block()).size()) /
         static_cast<double>(std::max<size_t>(1, Block().size()));
}

std::string_view Sample::BytesOf(int64_t row, int64_t count) const {
  if (is_bytes_) {
    const auto& text = static_cast<const arrow::LargeBinaryArray&>(*values_);
    const char* data = reinterpret_cast<const char*>(text.raw_data());
    return {data + text.value_offset(row), data + text.value_offset(row + count)};
  }
  return {values_->data()->GetValues<char>(1, (values_->offset() + row) * width_),
          static_cast<size_t>(count * width_)};
}

}  // namespace intarsia
