#include "series/label_source.h"

#include <arrow/type.h>

#include "base/parallel.h"
#include "base/settings.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "iceberg/convert.h"
#include "patch/patch_set.h"

namespace intarsia {

LabelSource::LabelSource(Source source, std::string role, TableStatePtr state, TableView view,
                         Fields columns)
    : source_(std::move(source)),
      schema_(source_->schema()),
      role_(std::move(role)),
      state_(std::move(state)),
      view_(std::move(view)),
      columns_(std::move(columns)) {}

int LabelSource::PlaceOf(const std::string& name, const Message& advice) const {
  const std::vector<int> places = schema_->GetAllFieldIndices(name);
  if (places.size() > 1)
    throw SchemaMismatchError(Cat(role_, " repeats the column '", name, "'. Keep one of them."));
  if (places.empty()) {
    throw SchemaMismatchError(Cat(role_, " has no column '", name, "'. Its columns are ",
                                  ListNames(schema_->field_names()), ". ", advice));
  }
  RefuseDisguisedType(*schema_->field(places[0]), name);
  return places[0];
}

int64_t LabelSource::BytesForEachLabel() {
  constexpr int64_t kSearchBytes = 128;
  if (label_bytes_) return *label_bytes_;
  int64_t row_bytes = 0;
  for (const FileVersion& version : PlanFiles(*state_, view_.snapshot))
    row_bytes = std::max(row_bytes, EstimateRowBytes(*version.data, columns_));
  return label_bytes_.emplace(kSearchBytes + (2 * row_bytes));
}

std::vector<BatchPtr> LabelSource::NextChunk() {
  constexpr int64_t kFewRows = 256;
  constexpr int64_t kArrayBytes = 256;
  constexpr std::string_view kFailed = "The source failed";
  std::vector<BatchPtr> chunk;
  first_row_ = rows_read_;
  for (int64_t room = MemoryLimit() / 3; room > 0 && !has_ended_;) {
    CheckInterrupt();
    BatchPtr batch =
        rest_ ? std::exchange(rest_, nullptr) : Unwrap<InputError>(source_->Next(), kFailed);
    has_ended_ = !batch;
    if (has_ended_ || batch->num_rows() == 0) continue;
    Check<InputError>(batch->Validate(), kFailed);
    if (!batch->schema()->Equals(*schema_) &&
        !std::ranges::equal(batch->columns(), schema_->fields(),
                            [](const auto& column, const auto& field) {
                              return column->type()->Equals(field->type());
                            }))
      throw InputError("A batch of the source does not have the columns that the source declares.");
    const bool is_few = rows_read_ + batch->num_rows() <= kFewRows;
    const int64_t row_bytes = 1 + (SizeInBytes(batch->columns()) / batch->num_rows()) +
                              (is_few ? 0 : BytesForEachLabel());
    const int64_t rows = std::min({batch->num_rows(), 1 + (room / row_bytes), int64_t{1} << 24});
    if (rows < batch->num_rows()) rest_ = batch->Slice(rows);
    chunk.push_back(batch->Slice(0, rows));
    rows_read_ += rows;
    room -= (rows * row_bytes) + (kArrayBytes * batch->num_columns());
    if (rows_read_ - first_row_ >= INT32_MAX) break;
  }
  return chunk;
}

ArrayPtr LabelSource::Converted(const std::vector<BatchPtr>& chunk, int place, Field field) const {
  field.name = schema_->field(place)->name();
  field.required = false;
  if (chunk.empty()) return ConvertInput(NullArray(schema_->field(place)->type(), 0), field, 0);
  Arrays parts;
  for (int64_t row = first_row_; const BatchPtr& batch : chunk)
    parts.push_back(
        ConvertInput(batch->column(place), field, std::exchange(row, row + batch->num_rows())));
  return ConcatenateArrays(parts);
}

RowIndices Scatter(const RowIndices& places, const RowIndices& rows, int64_t count) {
  RowIndices scattered(count, kNoRow);
  for (size_t i = 0; i < rows.size(); ++i) scattered[rows[i]] = places[i];
  return scattered;
}

}  // namespace intarsia
