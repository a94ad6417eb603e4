#include "keys/key_table.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "base/parallel.h"
#include "base/status.h"

namespace intarsia {
namespace {

using Entry = KeyTable::Entry;

bool ComesBefore(const Entry& a, const Entry& b) {
  return a.last != b.last ? a.last < b.last : a.row < b.row;
}

// The entries are in the order of their rows.
void SortBucket(std::span<Entry> entries) {
  if (entries.size() > 16) {
    if (!std::ranges::is_sorted(entries, {}, &Entry::last)) std::ranges::sort(entries, ComesBefore);
    return;
  }
  for (size_t i = 1; i < entries.size(); ++i) {
    const Entry entry = entries[i];
    size_t place = i;
    for (; place > 0 && entries[place - 1].last > entry.last; --place)
      entries[place] = entries[place - 1];
    entries[place] = entry;
  }
}

}  // namespace

void KeyTable::Add(const EncodedKeys& keys) {
  if (keys.rows() == 0) return;
  Batch batch{rows_, CodesOf(*keys.prefix, prefixes_), keys.last};
  if (keys.prefix_of_row) {
    const std::vector<uint32_t> of_prefix = std::exchange(batch.codes, {});
    batch.codes.resize(keys.rows());
    std::ranges::transform(ValuesOf<uint32_t>(*keys.prefix_of_row), batch.codes.begin(),
                           [&](uint32_t place) { return of_prefix[place]; });
  }
  first_buckets_.resize(prefixes_.size() + 1);
  int64_t min = min_last_;
  int64_t max = max_last_;
  const int64_t* last = keys.last->raw_values();
  for (const uint32_t code : batch.codes) {
    ++first_buckets_[code];
    min = std::min(min, *last);
    max = std::max(max, *last++);
  }
  min_last_ = min;
  max_last_ = max;
  rows_ += static_cast<uint32_t>(keys.rows());
  batches_.push_back(std::move(batch));
}

int64_t KeyTable::size_bytes() const {
  constexpr int64_t kRowBytes = 2 * sizeof(Entry);  // The entry, and its key or its hit.
  return (rows_ * kRowBytes) + prefixes_.size_bytes() + (8 * int64_t{prefixes_.size()});
}

void KeyTable::ForEachKey(uint32_t begin, uint32_t end, const auto& visit) const {
  auto batch = std::prev(std::ranges::upper_bound(batches_, begin, {}, &Batch::first_row));
  for (uint32_t row = begin; row < end; ++batch) {
    const uint32_t first = batch->first_row;
    const uint32_t* codes = batch->codes.data();
    const int64_t* last = batch->last->raw_values();
    for (const auto stop = std::min<size_t>(end, first + batch->codes.size()); row < stop; ++row)
      visit(row, codes[row - first], last[row - first]);
  }
}

EncodedKeys KeyTable::Export(uint32_t first, uint32_t count) const {
  std::vector<int64_t> lasts(count);
  std::vector<uint32_t> codes(count);
  ForEachKey(first, first + count, [&](uint32_t row, uint32_t code, int64_t last) {
    codes[row - first] = code;
    lasts[row - first] = last;
  });
  return {prefixes_.AsArray(), AsInt64(*ArrayOf(std::move(lasts))),
          std::static_pointer_cast<arrow::UInt32Array>(ArrayOf(std::move(codes)))};
}

inline uint32_t KeyTable::BucketOf(uint32_t code, int64_t last) const {
  const uint64_t distance = static_cast<uint64_t>(last) - static_cast<uint64_t>(min_last_);
  const uint64_t share = (distance << spare_bits_) >> 32;
  const uint32_t first = first_buckets_[code];
  return first + static_cast<uint32_t>((share * (first_buckets_[code + 1] - first)) >> 32);
}

// Each lane takes a stretch of the rows, and has a stretch of each part, so rows keep their order.
RowIndices KeyTable::Distribute(int part_bits, size_t parts) {
  const size_t lanes = std::min(ThreadCount(), 1 + (size_t{rows_} >> 16));
  const auto each_key = [&](size_t lane, const auto& visit) {
    ForEachKey(static_cast<uint32_t>(rows_ * lane / lanes),
               static_cast<uint32_t>(rows_ * (lane + 1) / lanes), visit);
  };
  std::vector places(lanes, RowIndices(parts));
  ParallelFor(lanes, [&](size_t lane) {
    each_key(lane, [this, part_bits, counts = places[lane].data()](uint32_t, uint32_t code,
                                                                   int64_t last) {
      ++counts[BucketOf(code, last) >> part_bits];
    });
  });
  RowIndices starts = {0};
  for (size_t part = 0; part < parts; ++part) {
    uint32_t end = starts.back();
    for (RowIndices& lane : places) end += std::exchange(lane[part], end);
    starts.push_back(end);
  }
  ParallelFor(lanes, [&](size_t lane) {
    each_key(lane, [this, part_bits, next = places[lane].data()](uint32_t row, uint32_t code,
                                                                 int64_t last) {
      const uint32_t bucket = BucketOf(code, last);
      Entry* entry = &entries_[next[bucket >> part_bits]++];
      __builtin_prefetch(entry + 4, 1);
      *entry = {last, row, bucket};
    });
  });
  return starts;
}

void KeyTable::SortPart(uint32_t first_bucket, uint32_t end_bucket, uint32_t begin, uint32_t end,
                        bool last_wins) {
  const std::span<Entry> part = entries_.first(end).subspan(begin);
  RowIndices next(end_bucket - first_bucket);
  for (const Entry& entry : part) ++next[entry.hits - first_bucket];
  for (uint32_t at = begin, bucket = first_bucket; uint32_t& place : next) {
    starts_[bucket++] = at;
    at += std::exchange(place, at);
  }
  const auto is_before = [](const Entry& a, const Entry& b) {
    return a.hits != b.hits ? a.hits < b.hits : a.last < b.last;
  };
  if (!std::ranges::is_sorted(part, is_before)) {
    for (const Entry& entry : std::vector(part.begin(), part.end()))
      entries_[next[entry.hits - first_bucket]++] = entry;
    for (uint32_t at = begin; const uint32_t until : next) {
      if (until - at > 1) SortBucket(entries_.first(until).subspan(at));
      at = until;
    }
  }
  // The row that stands for a key comes first, where a search ends.
  for (size_t first = 0, after = 1; first < part.size(); first = after++) {
    for (; after < part.size() && part[after].last == part[first].last &&
           part[after].hits == part[first].hits;
         ++after)
      part[after].hits = kRepeated;
    if (last_wins) std::swap(part[first].row, part[after - 1].row);
    part[first].hits = 0;
  }
}

void KeyTable::Build(bool last_wins) {
  // A small table is kept sparse, so that a probe for a key that it lacks ends at once.
  const uint32_t buckets_for_two = std::clamp<uint32_t>((1 << 20) / rows_, 2, 32);
  uint32_t buckets = 0;
  for (uint32_t& count : first_buckets_) {
    const uint32_t own = min_last_ == max_last_ ? 1 : std::max(1U, count * buckets_for_two / 2);
    count = std::exchange(buckets, buckets + own);
  }
  buckets = first_buckets_.back();
  spare_bits_ =
      std::countl_zero((static_cast<uint64_t>(max_last_) - static_cast<uint64_t>(min_last_)) | 1);
  const auto allocate = [&]<typename T>(std::span<T>& span, int64_t count) {
    buffers_.push_back(Unwrap(arrow::AllocateBuffer(count * int64_t{sizeof(T)})));
    span = buffers_.back()->mutable_span_as<T>();
  };
  allocate(entries_, rows_);
  allocate(starts_, int64_t{buckets} + 1);
  starts_.back() = rows_;

  // First into about a thousand parts, each of which is then sorted within the cache.
  const int part_bits = std::max(12, static_cast<int>(std::bit_width(buckets)) - 10);
  const size_t parts = ((buckets - 1) >> part_bits) + 1;
  const RowIndices part_starts = Distribute(part_bits, parts);
  batches_.clear();
  ParallelFor(parts, [&](size_t part) {
    SortPart(static_cast<uint32_t>(part << part_bits),
             static_cast<uint32_t>(std::min<size_t>(buckets, (part + 1) << part_bits)),
             part_starts[part], part_starts[part + 1], last_wins);
  });
}

class KeyTable::Prober {
 public:
  Prober(KeyTable& table, const EncodedKeys& targets)
      : table_(table),
        rows_(static_cast<uint32_t>(targets.rows())),
        last_(targets.last->raw_values()),
        places_(targets.prefix_of_row ? targets.prefix_of_row->raw_values() : nullptr),
        codes_(targets.prefix->length()) {
    table.prefixes_.FindEach(*targets.prefix, 0, codes_);
    for (RowIndices* list : {&hits_.target_rows, &hits_.source_rows})
      list->reserve(std::min(rows_, table.rows_));
  }

  Hits Run() && {
    for (uint32_t row = 0; row < rows_;) row = Walk(Search(row));
    hits_.target_rows.shrink_to_fit();
    hits_.source_rows.shrink_to_fit();
    return std::move(hits_);
  }

 private:
  uint32_t CodeOf(uint32_t row) const { return codes_[places_ != nullptr ? places_[row] : row]; }

  // Only none, one and several matter, and stopping there keeps clear of kRepeated.
  void Hit(uint32_t row, Entry& entry) {
    const std::atomic_ref<uint32_t> counter(entry.hits);
    if (counter.load(std::memory_order_relaxed) < 2)
      counter.fetch_add(1, std::memory_order_relaxed);
    hits_.target_rows.push_back(row);
    hits_.source_rows.push_back(entry.row);
  }

  // Goes on from the last hit, for as long as the rows are its successors. Returns the next row.
  uint32_t Walk(uint32_t row) {
    if (hits_.target_rows.empty() || hits_.target_rows.back() + 1 != row) return row;
    const uint32_t code = CodeOf(row - 1);
    const Entry* end = table_.entries_.data() + table_.EndOf(code);
    for (Entry* next = found_ + 1; row < rows_ && next < end && next->last == last_[row] &&
                                   next->last != last_[row - 1] && CodeOf(row) == code;)
      Hit(row++, *next++);
    return row;
  }

  // A large table misses the cache for each bucket and each entry, so some rows go through
  // together, and their misses overlap. Returns the next row.
  uint32_t Search(uint32_t row) {
    struct Candidate {
      uint32_t row;
      uint32_t bucket;
    };
    std::array<Candidate, 64> candidates;
    const uint32_t* starts = table_.starts_.data();
    size_t count = 0;
    for (; count < candidates.size() && row < rows_; ++row) {
      const uint32_t code = CodeOf(row);
      if (code == ByteDictionary::kAbsent || last_[row] < table_.min_last_ ||
          last_[row] > table_.max_last_)
        continue;
      candidates[count] = {row, table_.BucketOf(code, last_[row])};
      __builtin_prefetch(starts + candidates[count++].bucket);
    }
    Entry* entries = table_.entries_.data();
    size_t filled = 0;
    for (const Candidate candidate : std::span(candidates).first(count)) {
      if (starts[candidate.bucket] == starts[candidate.bucket + 1]) continue;
      __builtin_prefetch(entries + starts[candidate.bucket], 1);
      candidates[filled++] = candidate;
    }
    for (const auto [sought, bucket] : std::span(candidates).first(filled)) {
      Entry* end = entries + starts[bucket + 1];
      Entry* entry =
          std::ranges::lower_bound(entries + starts[bucket], end, last_[sought], {}, &Entry::last);
      if (entry != end && entry->last == last_[sought]) Hit(sought, *(found_ = entry));
    }
    return row;
  }

  KeyTable& table_;
  const uint32_t rows_;
  const int64_t* const last_;
  const uint32_t* const places_;
  std::vector<uint32_t> codes_;  // Of the targets' prefixes.
  Entry* found_ = nullptr;
  Hits hits_;
};

KeyTable::Hits KeyTable::Probe(const EncodedKeys& targets) { return Prober(*this, targets).Run(); }

}  // namespace intarsia
