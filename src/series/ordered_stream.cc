#include "series/ordered_stream.h"

#include <arrow/array.h>

#include <algorithm>

#include "base/settings.h"
#include "base/short_bytes.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

constexpr int64_t kMinPartRows = 1 << 16;
constexpr int64_t kMaxPartRows = 1 << 17;
constexpr int64_t kSamplesPerPart = 16;
constexpr size_t kMaxOpenFiles = 128;
constexpr size_t kMaxWaveSize = 64;
constexpr int64_t kWaveBytesPerThread = 4 << 20;

}  // namespace

OrderedStream::OrderedStream(FileVersions versions, DeleteLoader& deletes, GroupReading reading)
    : versions_(std::move(versions)),
      deletes_(deletes),
      reading_(std::move(reading)),
      part_bytes_(MemoryLimit() / 128),
      capacity_bytes_(MemoryLimit() / 4) {
  for (size_t file = 0; file < versions_.size(); ++file) {
    const DataFile& data = *versions_[file].data;
    if (!reading_.MayMatch(RangesOf(deletes.state(), versions_[file]))) continue;
    const int64_t bytes =
        Saturate(Int128{data.record_count} *
                 EstimateRowBytes(data, Concatenated(reading_.shape.moment, reading_.columns)));
    unread_.emplace(LowestPlace(RangesOf(deletes.state(), versions_[file])),
                    Unread{.file = file, .size_bytes = bytes});
  }
}

void OrderedStream::Include(KeyPlace first, int64_t size_bytes, std::function<OrderedRows()> make) {
  unread_.emplace(std::move(first), Unread{.make = std::move(make), .size_bytes = size_bytes});
}

// No value of a column is below its own bound, so no key is below theirs together.
KeyPlace OrderedStream::LowestPlace(const RangeLookup& ranges) const {
  const KeyShape& shape = reading_.shape;
  Arrays lowest;
  for (const Field& field : shape.entities) {
    const ColumnRange range = ranges(field.id, field.type);
    if (IsNull(range.lower) || (range.may_be_null && !field.required)) break;
    lowest.push_back(ArrayFromValues({range.lower}, field.type));
  }
  KeyPlace place{EncodeSortable(shape.entities, lowest, 1)->GetString(0)};
  if (lowest.size() == shape.entities.size()) place.moment.index = shape.IndexSpan(ranges).first;
  return place;
}

size_t OrderedStream::Advance() {
  while (next_part_ == part_count_) {
    CheckInterrupt();
    ReleaseGivenRows();
    if (CutParts(unread_.empty() ? nullptr : &unread_.begin()->first)) break;
    if (unread_.empty()) return 0;
    int64_t held_bytes = 0;
    for (const Held& held : held_) held_bytes += held.size_bytes;
    if (held_bytes > capacity_bytes_) SpillHeldRows();
    ReadWave();
  }
  const size_t count =
      std::min(part_count_ - next_part_, std::clamp<size_t>(4 * ThreadCount(), 8, 32));
  first_part_ = std::exchange(next_part_, next_part_ + count);
  return count;
}

void OrderedStream::ReleaseGivenRows() {
  for (Held& held : held_) held.begin = held.end;
  std::erase_if(held_, [](const Held& held) { return held.begin == held.rows.size(); });
  part_count_ = next_part_ = 0;
}

bool OrderedStream::CutParts(const KeyPlace* limit) {
  int64_t rows = 0;
  int64_t bytes = 0;
  for (Held& held : held_) {
    held.end =
        limit != nullptr ? std::max(held.begin, held.rows.CountBefore(*limit)) : held.rows.size();
    rows += held.end - held.begin;
    bytes += held.size_bytes / held.rows.size() * (held.end - held.begin);
  }
  if (rows == 0) return false;

  const int64_t parts =
      std::max({1 + ((rows - 1) / kMaxPartRows), 1 + (bytes / part_bytes_),
                std::min(rows / kMinPartRows, 2 * static_cast<int64_t>(ThreadCount()))});
  const int64_t step = std::max<int64_t>(1, rows / (parts * kSamplesPerPart));
  std::vector<KeyPlace> samples;
  int64_t passed = 0;
  for (const Held& held : held_) {
    for (int64_t number = std::ssize(samples); parts > 1; ++number) {
      // Files that look alike would give the same keys at even steps.
      const auto at = (number * step) + static_cast<int64_t>((MixBits(number, 1) >> 32) % step);
      if (at - passed >= held.end - held.begin) break;
      samples.push_back(held.rows.PlaceOf(static_cast<uint32_t>(held.begin + at - passed)));
    }
    passed += held.end - held.begin;
  }
  std::ranges::sort(samples);
  // A sampled row lies before each cut and after the one before, so no part is empty.
  cuts_.clear();
  for (size_t part = 1, last = 0; std::cmp_less(part, parts); ++part) {
    const size_t sample = part * samples.size() / parts;
    if (samples[sample] == samples[last]) continue;
    // Parts that share no entity can have their windows computed apart.
    const bool is_new_entity = samples[sample].entity != samples[last].entity;
    cuts_.push_back(is_new_entity ? KeyPlace{samples[sample].entity} : samples[sample]);
    last = sample;
  }
  part_count_ = cuts_.size() + 1;
  return true;
}

OrderedRows OrderedStream::Part(size_t part, bool keeps_ranks) const {
  std::vector<OrderedSlice> slices;
  for (const Held& held : held_) {
    if (held.begin == held.end) continue;
    const auto row_at = [&](const KeyPlace& cut) {
      return std::clamp(held.rows.CountBefore(cut), held.begin, held.end);
    };
    const uint32_t begin = part == 0 ? held.begin : row_at(cuts_[part - 1]);
    const uint32_t end = part == cuts_.size() ? held.end : row_at(cuts_[part]);
    if (begin < end) slices.push_back({&held.rows, begin, end});
  }
  return MergeSlices(reading_.shape, slices, keeps_ranks);
}

// The parts do not overlap, so only one of them has to be held at a time.
void OrderedStream::SpillHeldRows() {
  if (!spill_) spill_.emplace();
  CutParts(nullptr);
  std::vector<std::pair<KeyPlace, Unread>> parts(part_count_);
  ParallelFor(parts.size(), [&](size_t i) {
    const OrderedRows part = Part(i, /*keeps_ranks=*/true);
    Arrays columns = part.columns;
    columns.insert(columns.end(), part.entities.columns.begin(), part.entities.columns.end());
    columns.insert(columns.end(), {part.ranks, ArrayOf(part.entities.ends)});
    const int64_t number = spilled_count_ + static_cast<int64_t>(i);
    spill_->Add(number, columns);
    parts[i] = {
        part.PlaceOf(0),
        {.make = [this, number] { return ReadSpilled(number); }, .size_bytes = part.size_bytes()}};
  });
  spilled_count_ += std::ssize(parts);
  for (auto& part : parts) {
    // A huge row, or a key that many rows share, must not go back and forth for ever.
    capacity_bytes_ = std::max(capacity_bytes_, 4 * part.second.size_bytes);
    unread_.insert(std::move(part));
  }
  ReleaseGivenRows();
}

OrderedRows OrderedStream::ReadSpilled(int64_t number) const {
  Arrays columns = spill_->Read(number, 0);
  const auto ends = ValuesOf<uint32_t>(*columns.back());
  const auto entities = columns.end() - 2 - std::ssize(reading_.shape.entities);
  OrderedRows rows =
      PutInOrder(reading_.shape, {{entities, columns.end() - 2}, {ends.begin(), ends.end()}},
                 {columns.begin(), entities}, 0);
  rows.ranks = columns.end()[-2];
  return rows;
}

bool OrderedStream::Expand(Unread& file) {
  const FileReader& reader = *file.reader;
  if (reader.group_count() == 1 && file.size_bytes <= part_bytes_) {
    file.group = 0;
    return reading_.MayMatch(reader.Ranges(0));
  }
  std::erase_if(open_, [](const auto& open) { return open.expired(); });
  const bool stays_open = open_.size() < kMaxOpenFiles;
  if (stays_open) open_.push_back(file.reader);
  const int64_t row_bytes = file.size_bytes / std::max<int64_t>(1, reader.file()->rows());
  for (size_t group = 0; group < reader.group_count(); ++group) {
    const RangeLookup ranges = reader.Ranges(group);
    if (!reading_.MayMatch(ranges)) continue;
    unread_.emplace(LowestPlace(ranges),
                    Unread{file.file, group, stays_open ? file.reader : nullptr, nullptr,
                           row_bytes * reader.group(group).rows});
  }
  return false;
}

void OrderedStream::ReadWave() {
  Storage& storage = deletes_.state().storage();
  // Small waves use the same memory again, which is cheaper than new pages. A store needs many
  // requests at once.
  const int64_t wave_bytes = std::min(
      capacity_bytes_ / 8, storage.traits().has_round_trips
                               ? INT64_MAX
                               : kWaveBytesPerThread * static_cast<int64_t>(ThreadCount()));
  std::vector<std::pair<KeyPlace, Unread>> wave;
  for (int64_t bytes = 0; !unread_.empty() && wave.size() < wave_size_;) {
    const Unread& next = unread_.begin()->second;
    // A large file is only opened.
    if (next.group || next.make || next.size_bytes <= part_bytes_) bytes += next.size_bytes;
    if (!wave.empty() && bytes > wave_bytes &&
        (wave.size() >= ThreadCount() || bytes > capacity_bytes_ / 2))
      break;
    wave.emplace_back(*unread_.begin());
    unread_.erase(unread_.begin());
  }
  // Waves start small, since many readers stop after a few rows.
  wave_size_ = std::min(2 * wave_size_, kMaxWaveSize);

  ForEachRequest(storage, wave.size(), [&](size_t i) {
    Unread& unread = wave[i].second;
    if (!unread.make && !unread.reader)
      unread.reader = std::make_shared<const FileReader>(versions_[unread.file], deletes_);
  });
  std::vector<std::pair<KeyPlace, Unread>> due;
  for (auto& [place, unread] : wave) {
    if (unread.make || unread.group || Expand(unread)) due.emplace_back(place, unread);
  }
  std::vector<Prefetched> chunks(storage.traits().has_round_trips ? due.size() : 0);
  ForEachRequest(storage, chunks.size(), [&](size_t i) {
    if (const Unread& unread = due[i].second; unread.group) {
      chunks[i] = unread.reader->Prefetch(*unread.group,
                                          reading_.FieldsToFetch(*unread.reader, *unread.group));
    }
  });
  std::vector<std::optional<OrderedRows>> read(due.size());
  ParallelFor(due.size(), [&](size_t i) {
    const auto& [place, unread] = due[i];
    read[i] = unread.make ? unread.make() : reading_.Read(*unread.reader, *unread.group);
    if (unread.make || !read[i] || read[i]->PlaceOf(0) >= place) return;
    const std::string& path = unread.reader->file()->path();
    throw CorruptTableError(Cat("The data file ", path, " has a key below the bounds that are ",
                                "recorded for it. Restore the file from a copy."),
                            path);
  });
  for (auto& rows : read) {
    if (!rows || rows->size() == 0) continue;
    const int64_t bytes = rows->size_bytes();
    held_.push_back({*std::move(rows), bytes});
  }
}

}  // namespace intarsia
