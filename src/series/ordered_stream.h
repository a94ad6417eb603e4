// The rows of a time series in key order, however they lie, in bounded memory.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/parallel.h"
#include "base/spill.h"
#include "series/series_query.h"

namespace intarsia {

// Row groups are read in the order of their lowest possible keys. What lies below the lowest of
// those still unread is cut into *parts*, which follow one another in key order and are merged on
// all cores. Rows that overlap too much to be held are merged into scratch space first. No thread
// works between calls.
class OrderedStream {
 public:
  // The loader must outlive it.
  OrderedStream(FileVersions versions, DeleteLoader& deletes, GroupReading reading);

  // Adds rows that lie in no file, before the first Next. Any thread may make them, when their turn
  // comes.
  void Include(KeyPlace first, int64_t size_bytes, std::function<OrderedRows()> make);

  // What `use` makes of each of the next few parts; nothing at the end. No part is empty.
  template <typename Use>
  auto Next(const Use& use) {
    std::vector<decltype(use(OrderedRows()))> results(Advance());
    ParallelFor(results.size(), [&](size_t i) { results[i] = use(Part(first_part_ + i, false)); });
    return results;
  }

 private:
  // Rows that are still to be read: a file, one of its row groups, or rows that lie elsewhere.
  struct Unread {
    size_t file = 0;
    std::optional<size_t> group;
    std::shared_ptr<const FileReader> reader;  // Null if too many files are open.
    std::function<OrderedRows()> make;
    int64_t size_bytes = 0;  // About, once it is read.
  };

  struct Held {
    OrderedRows rows;
    int64_t size_bytes;
    uint32_t begin = 0;  // Those before it have been given.
    uint32_t end = 0;    // Those before it lie in the present parts.
  };

  size_t Advance();
  void ReleaseGivenRows();
  // Cuts the held rows before `limit`, or all, into parts. False if there are none.
  bool CutParts(const KeyPlace* limit);
  OrderedRows Part(size_t part, bool keeps_ranks) const;
  void SpillHeldRows();
  OrderedRows ReadSpilled(int64_t number) const;
  void ReadWave();
  // Returns whether it is now a row group to read at once. Otherwise its groups are queued.
  bool Expand(Unread& file);
  KeyPlace LowestPlace(const RangeLookup& ranges) const;

  const FileVersions versions_;
  DeleteLoader& deletes_;
  const GroupReading reading_;
  const int64_t part_bytes_;
  int64_t capacity_bytes_;

  std::multimap<KeyPlace, Unread> unread_;
  size_t wave_size_ = 2;
  std::vector<std::weak_ptr<const FileReader>> open_;
  std::vector<Held> held_;
  std::vector<KeyPlace> cuts_;  // Between the parts.
  size_t part_count_ = 0;
  size_t first_part_ = 0;  // Of the present wave.
  size_t next_part_ = 0;
  std::optional<Spill> spill_;
  int64_t spilled_count_ = 0;
};

}  // namespace intarsia
