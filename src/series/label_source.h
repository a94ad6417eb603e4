// A user's source of labels, in chunks that can be looked up within the memory limit.
#pragma once

#include <optional>
#include <vector>

#include "scan/time_travel.h"
#include "series/lookup.h"

namespace intarsia {

class LabelSource {
 public:
  // `columns` will be fetched for each label. `role` is how the caller knows the source.
  LabelSource(Source source, std::string role, TableStatePtr state, TableView view, Fields columns);

  const arrow::Schema& schema() const { return *schema_; }
  // Throws SchemaMismatchError, with `advice`, unless exactly one column has that name.
  int PlaceOf(const std::string& name, const Message& advice) const;

  // The batches of the next chunk, none of them empty. There are none at the end.
  std::vector<BatchPtr> NextChunk();
  // One of its columns as values of `field`, with nulls. It checks the type even if there is no
  // chunk.
  ArrayPtr Converted(const std::vector<BatchPtr>& chunk, int place, Field field) const;

 private:
  int64_t BytesForEachLabel();

  const Source source_;
  const std::shared_ptr<arrow::Schema> schema_;
  const std::string role_;
  const TableStatePtr state_;
  const TableView view_;
  const Fields columns_;
  std::optional<int64_t> label_bytes_;
  BatchPtr rest_;  // Of a batch that the last chunk could not hold.
  bool has_ended_ = false;
  int64_t first_row_ = 0;  // Of the present chunk.
  int64_t rows_read_ = 0;
};

// A list of `count` items that has `places` at `rows`, and kNoRow elsewhere.
RowIndices Scatter(const RowIndices& places, const RowIndices& rows, int64_t count);

}  // namespace intarsia
