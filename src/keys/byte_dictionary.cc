#include "keys/byte_dictionary.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>
#include "base/short_bytes.h"

namespace intarsia {

uint64_t HashBytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

int64_t ByteDictionary::size_bytes() const {
  return static_cast<int64_t>(bytes_.capacity() + (ends_.capacity() * sizeof(size_t)) +
                              (slots_.size() * sizeof(uint32_t)));
}

size_t ByteDictionary::SlotOf(std::string_view bytes) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = (QuickHash(bytes) >> 30) & mask;
  while (slots_[slot] != kAbsent && !SameBytes(At(slots_[slot]), bytes)) slot = (slot + 1) & mask;
  return slot;
}

uint32_t ByteDictionary::Insert(std::string_view bytes) {
  uint32_t& slot = slots_[SlotOf(bytes)];
  if (slot != kAbsent) return slot;
  slot = size();
  bytes_ += bytes;
  ends_.push_back(bytes_.size());
  if (size_t{size()} * 4 > slots_.size()) {
    slots_.assign(slots_.size() * 2, kAbsent);
    for (uint32_t code = 0; code < size(); ++code) slots_[SlotOf(At(code))] = code;
  }
  return size() - 1;
}

}  // namespace intarsia
