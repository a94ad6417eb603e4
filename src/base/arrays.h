// The few operations on Arrow arrays that every layer needs.
#pragma once

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace intarsia {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using ArrowType = std::shared_ptr<arrow::DataType>;
using Arrays = arrow::ArrayVector;

// Positions in an array that is held in memory: a row group, or a run of a source.
using RowIndices = std::vector<uint32_t>;

// Stands for a row that is not there.
inline constexpr uint32_t kNoRow = UINT32_MAX;

// Takes over the vector's memory.
template <typename T>
ArrayPtr ArrayOf(std::vector<T> values) {
  using ArrayType = typename arrow::CTypeTraits<T>::ArrayType;
  const auto length = static_cast<int64_t>(values.size());
  return std::make_shared<ArrayType>(length, arrow::Buffer::FromVector(std::move(values)));
}

template <typename T>
std::span<const T> ValuesOf(const arrow::Array& array) {
  return {array.data()->GetValues<T>(1), static_cast<size_t>(array.length())};
}

// As dates, times or integers of that type. In 32 bits, those that do not fit become the nearest.
ArrayPtr IntegersAs(std::vector<int64_t> values, const ArrowType& type);

// A batch of columns that are known by position alone.
BatchPtr BatchOf(Arrays columns, int64_t rows);

ArrayPtr TakeRows(const ArrayPtr& array, std::span<const uint32_t> rows);
Arrays TakeRows(const Arrays& columns, std::span<const uint32_t> rows);
// It gives a null for kNoRow.
ArrayPtr TakeOrNull(const ArrayPtr& array, std::span<const uint32_t> rows);
Arrays SliceRows(const Arrays& columns, int64_t offset, int64_t length);
ArrayPtr ConcatenateArrays(const Arrays& parts);
// Joins batches into one array per column, freeing the input column by column.
Arrays ConcatenateColumns(std::vector<Arrays> batches);
ArrayPtr NullArray(const ArrowType& type, int64_t length);
ArrayPtr CastArray(const ArrayPtr& array, const ArrowType& type);
int64_t NanosIn(arrow::TimeUnit::type unit);
bool IsNaiveTimestamp(const arrow::DataType& type);

// A validity bitmap that starts at bit 0, or null if there are no nulls.
std::shared_ptr<arrow::Buffer> ValidityOf(const arrow::Array& array);

// 0, 1, ..., count - 1, without those in `excluded`, which is ascending.
RowIndices RowsExcept(int64_t count, std::span<const uint32_t> excluded = {});

RowIndices NullRows(const arrow::Array& array);

// The bytes that these rows use, which for a slice is less than its buffers hold.
int64_t SizeInBytes(const arrow::Array& array);
int64_t SizeInBytes(const Arrays& columns);
// How many rows a batch may have that repeats any rows of these columns, which are in stored form.
int64_t RepeatedRowsPerBatch(const Arrays& columns);

}  // namespace intarsia
