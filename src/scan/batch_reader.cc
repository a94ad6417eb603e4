#include "scan/batch_reader.h"

#include "base/entry.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

class BatchReader : public arrow::RecordBatchReader {
 public:
  BatchReader(std::string root, const Fields& columns, NextRows next, int64_t limit,
              arrow::FieldVector passed)
      : root_(std::move(root)),
        passed_count_(static_cast<int>(passed.size())),
        next_(std::move(next)),
        remaining_(limit) {
    std::ranges::copy(UserSchema(columns)->fields(), std::back_inserter(passed));
    schema_ = arrow::schema(std::move(passed));
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  // A failure stays, so that a caller who reads on cannot take it for the end.
  arrow::Status ReadNext(BatchPtr* batch) override {
    const std::scoped_lock lock(mutex_);
    if (status_.ok()) {
      status_ = CatchAsStatus([&] { *batch = OnTable(root_, [&] { return Next(); }); });
    }
    return status_;
  }

  arrow::Status Close() override {
    const std::scoped_lock lock(mutex_);
    Release();
    return arrow::Status::OK();
  }

 private:
  BatchPtr Release() {
    next_ = nullptr;
    pending_ = {};
    remaining_ = 0;
    return nullptr;
  }

  BatchPtr Next() {
    if (remaining_ == 0) return Release();
    if (pending_.count == 0) pending_ = next_().value_or(RowStream::Rows());
    if (pending_.count == 0) return Release();
    int64_t rows = std::min(pending_.count, remaining_);
    // The usual types have 32-bit offsets.
    for (const ArrayPtr& column : std::span(pending_.columns).subspan(passed_count_)) {
      while (rows > 1 && !arrow::is_fixed_width(column->type_id()) &&
             SizeInBytes(*column->Slice(0, rows)) > (1 << 30)) {
        rows /= 2;
      }
    }
    Arrays columns = SliceRows(pending_.columns, 0, rows);
    for (int i = passed_count_; i < schema_->num_fields(); ++i) {
      columns[i] = Reshape(columns[i], schema_->field(i)->type(), schema_->field(i)->name());
    }
    pending_.count -= rows;
    pending_.columns =
        pending_.count > 0 ? SliceRows(pending_.columns, rows, pending_.count) : Arrays();
    remaining_ -= rows;
    return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
  }

  std::string root_;
  int passed_count_;
  std::shared_ptr<arrow::Schema> schema_;
  std::mutex mutex_;
  NextRows next_;
  RowStream::Rows pending_;
  int64_t remaining_;
  arrow::Status status_;
};

}  // namespace

std::shared_ptr<arrow::RecordBatchReader> MakeBatchReader(const TableStatePtr& state,
                                                          FileVersions versions,
                                                          const Fields& columns,
                                                          std::shared_ptr<const BoundFilter> filter,
                                                          std::optional<int64_t> limit) {
  const auto stream =
      std::make_shared<RowStream>(state, std::move(versions), columns, std::move(filter));
  return MakeBatchReader(state->root(), columns, [stream] { return stream->Next(); }, limit);
}

std::shared_ptr<arrow::RecordBatchReader> MakeBatchReader(const std::string& root,
                                                          const Fields& columns, NextRows next,
                                                          std::optional<int64_t> limit,
                                                          const arrow::FieldVector& passed) {
  return std::make_shared<BatchReader>(root, columns, std::move(next), limit.value_or(INT64_MAX),
                                       passed);
}

}  // namespace intarsia
