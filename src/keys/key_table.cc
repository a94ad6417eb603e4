#include "keys/key_table.h"

#include <array>
#include <atomic>

#include "base/parallel.h"
#include "base/status.h"

namespace intarsia {
namespace {

// A large table misses the cache twice for each key, so keys go through in groups whose misses
// overlap: first every slot is prefetched, then every entry.
constexpr uint32_t kGroupRows = 64;

}  // namespace

void KeyTable::Add(const EncodedKeys& keys) {
  const std::vector<uint32_t> codes = CodesOf(*keys.prefix, prefixes_);
  const int64_t* last = keys.last->raw_values();
  for (size_t i = 0; i < codes.size(); ++i) {
    if ((rows_ & kBlockMask) == 0) {
      buffers_.push_back(Unwrap(arrow::AllocateBuffer(int64_t{sizeof(Entry)} << kBlockBits)));
      blocks_.push_back(buffers_.back()->mutable_data_as<Entry>());
    }
    Mutable(rows_++) = {last[i], codes[i], 0};
  }
}

int64_t KeyTable::size_bytes() const {
  constexpr int64_t kRowBytes = sizeof(Entry) + (4 * sizeof(uint32_t));  // Two slots and one hit.
  return (rows_ * kRowBytes) + prefixes_.size_bytes();
}

EncodedKeys KeyTable::Export(const RowIndices& rows) const {
  std::string bytes;
  std::vector<int64_t> offsets = {0};
  std::vector<int64_t> last;
  for (const uint32_t row : rows) {
    bytes += prefixes_.At(At(row).code);
    offsets.push_back(std::ssize(bytes));
    last.push_back(At(row).last);
  }
  return EncodedKeys::From({std::make_shared<arrow::LargeBinaryArray>(
                                rows.size(), arrow::Buffer::FromVector(std::move(offsets)),
                                arrow::Buffer::FromString(std::move(bytes))),
                            ArrayOf(std::move(last))});
}

size_t KeyTable::HomeOf(uint32_t code, int64_t last) const {
  return static_cast<size_t>((Int128{MixBits(code, last)} * static_cast<int64_t>(slots_.size())) >>
                             64);
}

void KeyTable::Insert(uint32_t row, size_t slot, bool last_wins) {
  const Entry& entry = At(row);
  for (;;) {
    const std::atomic_ref<uint32_t> cell(slots_[slot]);
    uint32_t held = cell.load(std::memory_order_relaxed);
    if (held != kFree && (At(held - 1).last != entry.last || At(held - 1).code != entry.code)) {
      if (++slot == slots_.size()) slot = 0;
    } else if (held != kFree && (held - 1 < row) != last_wins) {
      Mutable(row).hits = kRepeated;
      return;
    } else if (cell.compare_exchange_weak(held, row + 1, std::memory_order_relaxed)) {
      if (held != kFree) Mutable(held - 1).hits = kRepeated;
      return;
    }
  }
}

void KeyTable::Build(bool last_wins) {
  const size_t slot_count = (size_t{rows_} * 2) + 1024;
  buffers_.push_back(
      Unwrap(arrow::AllocateBuffer(static_cast<int64_t>(slot_count * sizeof(uint32_t)))));
  slots_ = buffers_.back()->mutable_span_as<uint32_t>();
  const size_t parts = ThreadCount();
  ParallelFor(parts, [&](size_t part) {
    std::fill(slots_.data() + (slot_count * part / parts),
              slots_.data() + (slot_count * (part + 1) / parts), kFree);
  });
  ParallelFor(blocks_.size(), [&](size_t block) {
    const uint32_t end = std::min(rows_, static_cast<uint32_t>(block + 1) << kBlockBits);
    std::array<size_t, kGroupRows> homes{};
    for (auto first = static_cast<uint32_t>(block) << kBlockBits; first < end;
         first += kGroupRows) {
      const uint32_t count = std::min(kGroupRows, end - first);
      for (uint32_t i = 0; i < count; ++i) {
        homes[i] = HomeOf(At(first + i).code, At(first + i).last);
        __builtin_prefetch(&slots_[homes[i]], 1);
      }
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t held = std::atomic_ref(slots_[homes[i]]).load(std::memory_order_relaxed);
        if (held != kFree) __builtin_prefetch(&At(held - 1));
      }
      for (uint32_t i = 0; i < count; ++i) Insert(first + i, homes[i], last_wins);
    }
  });
}

uint32_t KeyTable::Find(uint32_t code, int64_t last, size_t slot) const {
  for (;; slot = slot + 1 == slots_.size() ? 0 : slot + 1) {
    const uint32_t held = slots_[slot];
    if (held == kFree || (At(held - 1).last == last && At(held - 1).code == code)) return held;
  }
}

KeyTable::Hits KeyTable::Probe(const EncodedKeys& targets) {
  const auto rows = static_cast<uint32_t>(targets.rows());
  const int64_t* last = targets.last->raw_values();
  Hits hits;
  std::array<uint32_t, kGroupRows> codes{};
  std::array<size_t, kGroupRows> homes{};
  std::string_view prefix;
  uint32_t code = prefixes_.Find(prefix);
  for (uint32_t first = 0; first < rows; first += kGroupRows) {
    const uint32_t count = std::min(kGroupRows, rows - first);
    for (uint32_t i = 0; i < count; ++i) {
      // In a sorted file, the prefix is nearly always the one before.
      if (const std::string_view next = targets.prefix->GetView(first + i); next != prefix) {
        prefix = next;
        code = prefixes_.Find(prefix);
      }
      codes[i] = code;
      homes[i] = HomeOf(code, last[first + i]);
      __builtin_prefetch(&slots_[homes[i]]);
    }
    for (uint32_t i = 0; i < count; ++i) {
      if (slots_[homes[i]] != kFree) __builtin_prefetch(&At(slots_[homes[i]] - 1), 1);
    }
    for (uint32_t i = 0; i < count; ++i) {
      if (codes[i] == ByteDictionary::kAbsent) continue;
      const uint32_t held = Find(codes[i], last[first + i], homes[i]);
      if (held == kFree) continue;
      const std::atomic_ref<uint32_t> counter(Mutable(held - 1).hits);
      // Only none, one and several matter, and stopping there keeps clear of kRepeated.
      if (counter.load(std::memory_order_relaxed) < 2)
        counter.fetch_add(1, std::memory_order_relaxed);
      hits.target_rows.push_back(first + i);
      hits.source_rows.push_back(held - 1);
    }
  }
  hits.target_rows.shrink_to_fit();
  hits.source_rows.shrink_to_fit();
  return hits;
}

}  // namespace intarsia
