#include "keys/key_table.h"

#include <array>
#include <atomic>

#include <bit>
#include "base/parallel.h"
#include "base/short_bytes.h"
#include "base/status.h"

namespace intarsia {
namespace {

// A large table misses the cache for each slot and each entry, so keys go through in groups whose
// misses overlap: first every slot is prefetched, then every entry.
constexpr uint32_t kGroupRows = 64;

}  // namespace

void KeyTable::Add(const EncodedKeys& keys) {
  const std::vector<uint32_t> codes = CodesOf(*keys.prefix, prefixes_);
  const int64_t* last = keys.last->raw_values();
  const uint32_t* places = keys.prefix_of_row ? keys.prefix_of_row->raw_values() : nullptr;
  for (int64_t i = 0, count = keys.rows(); i < count; ++i) {
    if ((rows_ & kBlockMask) == 0) {
      buffers_.push_back(Unwrap(arrow::AllocateBuffer(int64_t{sizeof(Entry)} << kBlockBits)));
      blocks_.push_back(buffers_.back()->mutable_data_as<Entry>());
    }
    Mutable(rows_++) = {last[i], codes[places != nullptr ? places[i] : i], 0};
  }
}

int64_t KeyTable::size_bytes() const {
  constexpr int64_t kRowBytes = sizeof(Entry) + (4 * sizeof(uint32_t));  // Two slots and one hit.
  return (rows_ * kRowBytes) + prefixes_.size_bytes();
}

EncodedKeys KeyTable::Export(uint32_t first, uint32_t count) const {
  std::vector<int64_t> last(count);
  std::vector<uint32_t> codes(count);
  for (uint32_t i = 0; i < count; ++i) {
    last[i] = At(first + i).last;
    codes[i] = At(first + i).code;
  }
  return {prefixes_.AsArray(), AsInt64(*ArrayOf(std::move(last))),
          std::static_pointer_cast<arrow::UInt32Array>(ArrayOf(std::move(codes)))};
}

inline KeyTable::Place KeyTable::HomeOf(uint32_t code, int64_t last) const {
  const uint64_t hash = MixBits(code, last);
  return {static_cast<size_t>((Int128{hash} * slots_.size()) >> 64),
          static_cast<uint32_t>(hash) & ~row_mask_};
}

inline uint32_t KeyTable::Seek(Place& place) const {
  for (;; place.slot = After(place.slot)) {
    const uint32_t held = std::atomic_ref(slots_[place.slot]).load(std::memory_order_relaxed);
    if (held == kFree || (held & ~row_mask_) == place.tag) return held;
  }
}

inline void KeyTable::Insert(uint32_t row, Place place, bool last_wins) {
  const Entry& entry = At(row);
  for (;;) {
    uint32_t held = Seek(place);
    const uint32_t other = RowIn(held);
    if (held != kFree && (At(other).last != entry.last || At(other).code != entry.code)) {
      place.slot = After(place.slot);
    } else if (held != kFree && (other < row) != last_wins) {
      Mutable(row).hits = kRepeated;
      return;
    } else if (std::atomic_ref(slots_[place.slot])
                   .compare_exchange_weak(held, place.tag | (row + 1), std::memory_order_relaxed)) {
      if (held != kFree) Mutable(other).hits = kRepeated;
      return;
    }
  }
}

void KeyTable::Build(bool last_wins) {
  // A small table is kept sparse, so that a probe for a key that it lacks ends at once.
  const size_t slot_count =
      std::max(size_t{rows_} * 2, std::clamp<size_t>(size_t{rows_} * 32, 1024, 1 << 20));
  row_mask_ = static_cast<uint32_t>((uint64_t{1} << std::bit_width(rows_)) - 1);
  buffers_.push_back(
      Unwrap(arrow::AllocateBuffer(static_cast<int64_t>(slot_count * sizeof(uint32_t)))));
  slots_ = buffers_.back()->mutable_span_as<uint32_t>();
  const size_t parts = std::min(ThreadCount(), blocks_.size() + 1);
  ParallelFor(parts, [&](size_t part) {
    std::fill(slots_.data() + (slot_count * part / parts),
              slots_.data() + (slot_count * (part + 1) / parts), kFree);
  });
  ParallelFor(blocks_.size(), [&](size_t block) {
    const uint32_t end = std::min(rows_, static_cast<uint32_t>(block + 1) << kBlockBits);
    std::array<Place, kGroupRows> homes{};
    for (auto first = static_cast<uint32_t>(block) << kBlockBits; first < end;
         first += kGroupRows) {
      const uint32_t count = std::min(kGroupRows, end - first);
      for (uint32_t i = 0; i < count; ++i) {
        homes[i] = HomeOf(At(first + i).code, At(first + i).last);
        __builtin_prefetch(&slots_[homes[i].slot], 1);
      }
      for (uint32_t i = 0; i < count; ++i) Insert(first + i, homes[i], last_wins);
    }
  });
}

inline uint32_t KeyTable::Find(uint32_t code, int64_t last, Place place) const {
  for (;; place.slot = After(place.slot)) {
    const uint32_t held = Seek(place);
    if (held == kFree || (At(RowIn(held)).last == last && At(RowIn(held)).code == code))
      return held;
  }
}

KeyTable::Hits KeyTable::Probe(const EncodedKeys& targets) {
  struct Candidate {
    uint32_t row;
    uint32_t code;
    Place place;
  };
  const auto rows = static_cast<uint32_t>(targets.rows());
  const int64_t* last = targets.last->raw_values();
  const int64_t* offsets = targets.prefix->raw_value_offsets();
  const uint32_t* places = targets.prefix_of_row ? targets.prefix_of_row->raw_values() : nullptr;
  const char* bytes = reinterpret_cast<const char*>(targets.prefix->raw_data());
  Hits hits;
  for (RowIndices* list : {&hits.target_rows, &hits.source_rows})
    list->reserve(std::min(rows, rows_));
  std::array<Candidate, kGroupRows> candidates{};
  std::string_view prefix;
  uint32_t code = prefixes_.Find(prefix);
  for (uint32_t row = 0; row < rows;) {
    uint32_t count = 0;
    for (; count < kGroupRows && row < rows; ++row) {
      const size_t place = places != nullptr ? places[row] : row;
      // In a sorted file, the prefix is nearly always the one before.
      if (const std::string_view next(bytes + offsets[place], bytes + offsets[place + 1]);
          !SameBytes(next, prefix)) {
        prefix = next;
        code = prefixes_.Find(prefix);
      }
      if (code == ByteDictionary::kAbsent) continue;
      candidates[count] = {row, code, HomeOf(code, last[row])};
      __builtin_prefetch(&slots_[candidates[count++].place.slot]);
    }
    uint32_t tagged = 0;
    for (Candidate candidate : std::span(candidates).first(count)) {
      const uint32_t held = Seek(candidate.place);
      if (held == kFree) continue;
      __builtin_prefetch(&At(RowIn(held)), 1);
      candidates[tagged++] = candidate;
    }
    for (const Candidate& candidate : std::span(candidates).first(tagged)) {
      const uint32_t held = Find(candidate.code, last[candidate.row], candidate.place);
      if (held == kFree) continue;
      const std::atomic_ref<uint32_t> counter(Mutable(RowIn(held)).hits);
      // Only none, one and several matter, and stopping there keeps clear of kRepeated.
      if (counter.load(std::memory_order_relaxed) < 2)
        counter.fetch_add(1, std::memory_order_relaxed);
      hits.target_rows.push_back(candidate.row);
      hits.source_rows.push_back(RowIn(held));
    }
  }
  hits.target_rows.shrink_to_fit();
  hits.source_rows.shrink_to_fit();
  return hits;
}

}  // namespace intarsia
