// Computing the derived columns of rows while they are written.
#pragma once

#include <optional>

#include "derive/draft.h"
#include "derive/sheets.h"
#include "keys/key_sort.h"
#include "windows/blocks.h"

namespace intarsia {

class Filler {
 public:
  // `state` has the definitions, and `columns` are its schema's. The draft holds the rows so far.
  // `sorted` must outlive it.
  Filler(TableStatePtr state, Definitions definitions, const Draft& draft, FunctionCall call,
         Arrays columns, const SortedKeys& sorted);
  Filler(const Filler&) = delete;
  Filler& operator=(const Filler&) = delete;

  // False if stored rows would rest on these, or if the draft's files could not be read. It then
  // gives nulls, which the commit has to repair.
  bool is_right() const { return is_right_; }
  const Fields& fields() const { return fields_; }
  // Otherwise any thread may ask for values.
  bool needs_callers_thread() const;

  // The values of `fields` in the next rows of the sorted order. Throws RowFailure.
  Arrays Next(uint32_t count);
  // In place of that: puts all values into a copy of the columns.
  void FillAll(Arrays& columns);
  // After either: puts the values into a copy of each entity's last row.
  void FillNewest(Arrays& columns);

 private:
  size_t PlaceOf(const Field& field) const;
  Arrays Given(const Fields& fields, std::span<const uint32_t> rows) const;
  void OpenStream(const Draft& draft);
  void IncludeNewRows();
  void ComputeRows(uint32_t count);
  void ComputeBlocks();
  void Compute(const std::vector<Sheet>& sheets, const std::vector<Targets>& targets);
  Arrays TakeReady(uint32_t count);

  const TableStatePtr state_;
  Definitions definitions_;
  const FunctionCall call_;
  const Arrays columns_;
  const SortedKeys& sorted_;
  Fields fields_;
  Fields read_;  // If there are windows, they begin with the moment's.
  bool is_right_ = true;

  DeleteLoader deletes_;
  std::optional<KeyShape> shape_;  // These serve windows.
  Runs entities_;
  std::optional<Region> region_;
  std::optional<Blocks> blocks_;

  std::deque<Arrays> ready_;
  uint32_t computed_rows_ = 0;
  uint32_t given_rows_ = 0;
  std::vector<Arrays> newest_;
};

}  // namespace intarsia
