// Computing the derived columns of rows while they are written.
#pragma once

#include <optional>

#include "derive/draft.h"
#include "derive/sheets.h"
#include "keys/key_sort.h"
#include "windows/blocks.h"

namespace intarsia {

// It has two stages. The first computes what it can as the rows are gathered in order. If there are
// windows, a second computes them, the functions and all that reads either, in the ordered stream,
// where the new rows meet the stored ones.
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
  // What Next gives: the derived columns, and their inputs, so that those are gathered only once.
  Fields fields() const { return Concatenated(by_row_.given, in_stream_.given); }
  // Otherwise any thread may ask for values.
  bool needs_callers_thread() const;

  // The values of `fields` in the next rows of the sorted order. Throws RowFailure.
  Arrays Next(uint32_t count);
  // In place of that: puts all values into a copy of the columns.
  void FillAll(Arrays& columns);
  // After either: puts the values into a copy of each entity's last row.
  void FillNewest(Arrays& columns);

 private:
  struct Stage {
    std::vector<const Definition*> definitions;
    Fields held;   // The columns of its sheets. If there are windows, they begin with the moment's.
    Fields given;  // What it hands to the writer, which are the columns of `ready`.
    std::deque<Arrays> ready;
  };

  void ChooseStages();
  bool IsComputed(const Field& field) const;
  size_t PlaceOf(const Field& field) const;
  Arrays Given(const Fields& fields, std::span<const uint32_t> rows) const;
  void OpenStream(const Draft& draft);
  void IncludeNewRows(uint32_t stretch_rows);
  Arrays ComputeRows(uint32_t begin, uint32_t count) const;
  void ComputeBlocks();
  std::vector<Arrays> Compute(const Stage& stage, const std::vector<Sheet>& sheets,
                              const std::vector<Targets>& targets) const;
  Arrays ComputeNext(uint32_t count);

  const TableStatePtr state_;
  Definitions definitions_;
  const FunctionCall call_;
  const Arrays columns_;
  const SortedKeys& sorted_;
  const bool is_in_order_;
  Stage by_row_;
  Stage in_stream_;
  bool is_right_ = true;

  DeleteLoader deletes_;
  std::optional<KeyShape> shape_;  // These serve windows.
  Runs entities_;
  std::optional<Region> region_;
  std::optional<Blocks> blocks_;
  uint32_t streamed_rows_ = 0;

  uint32_t given_rows_ = 0;
  std::vector<Arrays> newest_;
};

}  // namespace intarsia
