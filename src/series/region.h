// Some spans of the index for each of some entities.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "series/entity_set.h"

namespace intarsia {

// Index values, with both ends included.
struct IndexRange {
  int64_t first;
  int64_t last;
};

class Region {
 public:
  // Any thread may add.
  class Builder {
   public:
    explicit Builder(KeyShape shape) : shape_(std::move(shape)) {}

    // One span for each row of the entity columns.
    void Add(Arrays entities, const std::vector<IndexRange>& spans);
    // One span for each stretch of neighbours among these ascending rows.
    void AddRows(const Runs& entities, const Moments& moments, const RowIndices& rows);
    Region Build() &&;

   private:
    KeyShape shape_;
    std::mutex mutex_;
    std::vector<Arrays> entities_;
    std::vector<IndexRange> spans_;
  };

  bool empty() const { return spans_.empty(); }
  // Those of an entity's number; they are ascending, and do not overlap.
  std::span<const IndexRange> SpansOf(uint32_t entity) const;
  // The numbers of these entities, or ByteDictionary::kAbsent.
  RowIndices Find(const arrow::LargeBinaryArray& keys) const { return entities_.Find(keys); }

  bool MayHoldAny(const RangeLookup& ranges) const;
  // The rows inside it, ascending; nothing if that is all of them.
  std::optional<RowIndices> RowsInside(const Runs& entities, const Moments& moments) const;
  void AddTo(Builder& builder) const;
  // It holds of every row inside.
  Predicate Bounds() const;

  // Moves the start of each span back, or its end forward, by so much of the index or so many rows,
  // whichever is further. It may go further still. `plan` gives the files in which to count rows.
  enum class Direction : uint8_t { kBack, kForward };
  using Planner = std::function<FileVersions(const Predicate&)>;
  void Widen(Direction direction, int64_t index, int64_t rows, const Planner& plan,
             DeleteLoader& deletes);
  // Whether any of the entities has a row at or after the start of its first span.
  bool HasRowsFromStart(const Planner& plan, DeleteLoader& deletes) const;

 private:
  class RowCounter;

  Region(KeyShape shape, EntitySet entities)
      : shape_(std::move(shape)), entities_(std::move(entities)) {}
  void Tidy();

  KeyShape shape_;
  EntitySet entities_;
  std::vector<IndexRange> spans_;
  RowIndices ends_;  // Of each entity's spans.
  IndexRange hull_{INT64_MAX, INT64_MIN};
};

}  // namespace intarsia
