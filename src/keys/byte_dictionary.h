// Numbers distinct byte strings from 0, in the order of their arrival.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace intarsia {

// Stable across processes and releases.
uint64_t HashBytes(std::string_view bytes);

class ByteDictionary {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  uint32_t size() const { return static_cast<uint32_t>(ends_.size() - 1); }
  int64_t size_bytes() const;
  std::string_view At(uint32_t code) const {
    return {bytes_.data() + ends_[code], ends_[code + 1] - ends_[code]};
  }

  // Several threads may call this while none inserts.
  uint32_t Find(std::string_view bytes) const { return slots_[SlotOf(bytes)]; }
  uint32_t Insert(std::string_view bytes);

 private:
  size_t SlotOf(std::string_view bytes) const;

  std::string bytes_;
  std::vector<size_t> ends_ = {0};
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(16, kAbsent);
};

}  // namespace intarsia
