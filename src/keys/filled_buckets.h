// The buckets in which each entity has a row.
#pragma once

#include <span>
#include <vector>

#include "base/runs.h"
#include "keys/buckets.h"

namespace intarsia {

// Bucket numbers, both ends included.
struct BucketRun {
  int64_t first;
  int64_t last;
  bool operator==(const BucketRun&) const = default;
};
using BucketRuns = std::vector<BucketRun>;

// Until it is merged, entities may repeat, and their runs may overlap and lie in any order.
struct FilledBuckets {
  Runs entities;  // Each stands for some of `runs`, or for none.
  BucketRuns runs;

  // For rows with these entities and index values. One with a null in them fills nothing.
  static FilledBuckets Of(Runs entities, ArrayPtr index, const Buckets& buckets);
  // Entities in key order, with runs that are ascending and do not touch.
  static FilledBuckets Merged(const Fields& entity_fields, std::vector<FilledBuckets> parts);

  size_t size() const { return entities.ends.size(); }
  std::span<const BucketRun> RunsOf(size_t entity) const {
    return std::span(runs).first(entities.ends[entity]).subspan(entities.begin(entity));
  }
  FilledBuckets Only(const RowIndices& some_entities) const;
};

}  // namespace intarsia
