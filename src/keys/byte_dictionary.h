// Numbers distinct byte strings from 0, in the order of their arrival.
#pragma once

#include <arrow/type_fwd.h>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace intarsia {

class ByteDictionary {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  uint32_t size() const { return static_cast<uint32_t>(ends_.size() - 1); }
  int64_t size_bytes() const;
  std::string_view At(uint32_t code) const {
    return {bytes_.data() + ends_[code], bytes_.data() + ends_[code + 1]};
  }

  // A view of them all, until the next insertion.
  std::shared_ptr<arrow::LargeBinaryArray> AsArray() const;

  // Several threads may call this while none inserts.
  uint32_t Find(std::string_view bytes) const { return slots_[SlotOf(bytes)]; }
  // The same for the rows from `first` on, with the cache misses of a large dictionary overlapped.
  void FindEach(const arrow::LargeBinaryArray& strings, int64_t first,
                std::span<uint32_t> codes) const;
  uint32_t Insert(std::string_view bytes);

 private:
  size_t HomeOf(std::string_view bytes) const;
  size_t SlotOf(std::string_view bytes) const;

  std::string bytes_;
  std::vector<int64_t> ends_ = {0};
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(16, kAbsent);
};

}  // namespace intarsia
