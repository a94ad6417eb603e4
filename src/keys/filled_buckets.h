// The buckets in which each entity has a row.
#pragma once

#include <map>
#include <span>
#include <vector>
#include "keys/buckets.h"
#include "keys/key_codec.h"
#include "keys/key_sort.h"

namespace intarsia {

// Bucket numbers, both ends included.
struct BucketRun {
  int64_t first;
  int64_t last;
  bool operator==(const BucketRun&) const = default;
};
using BucketRuns = std::vector<BucketRun>;

class FilledBuckets {
 public:
  // `keys` are the entities and the index. A row with a null in them fills nothing.
  static FilledBuckets Of(const KeyCodec& codec, const Buckets& buckets, Arrays keys);

  // The runs can be in any order, and can overlap.
  void Add(const Values& entity, std::span<const BucketRun> runs);
  void Add(const FilledBuckets& more);

  // Entities in key order, with runs that are ascending and do not touch.
  std::vector<std::pair<Values, BucketRuns>> Sorted() const;

 private:
  struct Entry {
    BucketRuns runs;
    size_t merged_size = 0;
  };
  struct IsBefore {
    bool operator()(const Values& a, const Values& b) const { return KeyIsBefore(a, b); }
  };
  std::map<Values, Entry, IsBefore> entities_;
};

}  // namespace intarsia
