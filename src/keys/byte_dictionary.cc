#include "keys/byte_dictionary.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include "base/short_bytes.h"

namespace intarsia {

int64_t ByteDictionary::size_bytes() const {
  return static_cast<int64_t>(bytes_.capacity() + (ends_.capacity() * sizeof(int64_t)) +
                              (slots_.size() * sizeof(uint32_t)));
}

std::shared_ptr<arrow::LargeBinaryArray> ByteDictionary::AsArray() const {
  return std::make_shared<arrow::LargeBinaryArray>(size(), arrow::Buffer::Wrap(ends_),
                                                   std::make_shared<arrow::Buffer>(bytes_));
}

inline size_t ByteDictionary::HomeOf(std::string_view bytes) const {
  return (QuickHash(bytes) >> 30) & (slots_.size() - 1);
}

size_t ByteDictionary::SlotOf(std::string_view bytes) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = HomeOf(bytes);
  while (slots_[slot] != kAbsent && !SameBytes(At(slots_[slot]), bytes)) slot = (slot + 1) & mask;
  return slot;
}

void ByteDictionary::FindEach(const arrow::LargeBinaryArray& strings, int64_t first,
                              std::span<uint32_t> codes) const {
  constexpr int64_t kGroupRows = 64;
  constexpr uint32_t kCachedEntries = 8192;
  for (int64_t begin = 0; begin < std::ssize(codes); begin += kGroupRows) {
    const int64_t end = std::min(begin + kGroupRows, std::ssize(codes));
    if (size() > kCachedEntries) {
      for (int64_t i = begin; i < end; ++i) codes[i] = slots_[HomeOf(strings.GetView(first + i))];
      for (int64_t i = begin; i < end; ++i)
        __builtin_prefetch(At(std::min(codes[i], size() - 1)).data());
    }
    for (int64_t i = begin; i < end; ++i) {
      const std::string_view bytes = strings.GetView(first + i);
      const uint32_t home = slots_[HomeOf(bytes)];
      codes[i] = home == kAbsent || SameBytes(At(home), bytes) ? home : Find(bytes);
    }
  }
}

uint32_t ByteDictionary::Insert(std::string_view bytes) {
  uint32_t& slot = slots_[SlotOf(bytes)];
  if (slot != kAbsent) return slot;
  slot = size();
  bytes_ += bytes;
  ends_.push_back(std::ssize(bytes_));
  // A collision costs a mispredicted branch, so it is kept sparse while it fits in the cache.
  if (size_t{size()} * (slots_.size() < (1 << 16) ? 32 : 4) > slots_.size()) {
    slots_.assign(slots_.size() * 2, kAbsent);
    for (uint32_t code = 0; code < size(); ++code) slots_[SlotOf(At(code))] = code;
  }
  return size() - 1;
}

}  // namespace intarsia
