#include "base/arrays.h"

#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include "base/parallel.h"
#include "base/status.h"

namespace intarsia {
namespace {

// Arrow's kernel spends more on finding itself and on checking than a small gather takes.
template <typename T>
ArrayPtr GatherNumbers(const arrow::Array& array, std::span<const uint32_t> rows) {
  const std::span<const T> values = ValuesOf<T>(array);
  const std::shared_ptr<arrow::Buffer> taken =
      Unwrap(arrow::AllocateBuffer(std::ssize(rows) * int64_t{sizeof(T)}));
  std::ranges::transform(rows, taken->mutable_data_as<T>(), [values](uint32_t row) {
    if (row >= values.size()) throw Error("A row number lies outside its array.");
    return values[row];
  });
  return arrow::MakeArray(
      arrow::ArrayData::Make(array.type(), std::ssize(rows), {nullptr, taken}, 0));
}

}  // namespace

BatchPtr BatchOf(Arrays columns, int64_t rows) {
  arrow::FieldVector fields;
  for (const ArrayPtr& column : columns) fields.push_back(arrow::field("", column->type()));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(columns));
}

ArrayPtr TakeRows(const ArrayPtr& array, std::span<const uint32_t> rows) {
  if (rows.empty()) return array->Slice(0, 0);
  if (arrow::is_primitive(array->type_id()) && array->null_count() == 0) {
    if (array->type()->byte_width() == 4) return GatherNumbers<uint32_t>(*array, rows);
    if (array->type()->byte_width() == 8) return GatherNumbers<uint64_t>(*array, rows);
  }
  const arrow::UInt32Array indices(std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()));
  return Unwrap(arrow::compute::Take(*array, indices));
}

Arrays TakeRows(const Arrays& columns, std::span<const uint32_t> rows) {
  Arrays taken;
  for (const ArrayPtr& column : columns) taken.push_back(TakeRows(column, rows));
  return taken;
}

Arrays SliceRows(const Arrays& columns, int64_t offset, int64_t length) {
  Arrays slices;
  for (const ArrayPtr& column : columns) slices.push_back(column->Slice(offset, length));
  return slices;
}

ArrayPtr ConcatenateArrays(const Arrays& parts) {
  return parts.size() == 1 ? parts[0] : Unwrap(arrow::Concatenate(parts));
}

Arrays ConcatenateColumns(std::vector<Arrays> batches) {
  if (batches.size() == 1) return std::move(batches[0]);
  Arrays columns(batches.at(0).size());
  ParallelFor(columns.size(), [&](size_t i) {
    Arrays parts;
    for (Arrays& batch : batches) parts.push_back(std::move(batch[i]));
    columns[i] = ConcatenateArrays(parts);
  });
  return columns;
}

ArrayPtr NullArray(const ArrowType& type, int64_t length) {
  return Unwrap(arrow::MakeArrayOfNull(type, length));
}

ArrayPtr CastArray(const ArrayPtr& array, const ArrowType& type) {
  return array->type()->Equals(type) ? array : Unwrap(arrow::compute::Cast(*array, type));
}

std::shared_ptr<arrow::Buffer> ValidityOf(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  if (array.offset() == 0) return array.null_bitmap();
  return Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), array.null_bitmap_data(),
                                            array.offset(), array.length()));
}

RowIndices RowsExcept(int64_t count, std::span<const uint32_t> excluded) {
  RowIndices rows;
  rows.reserve(static_cast<size_t>(count) - excluded.size());
  auto next = excluded.begin();
  for (uint32_t row = 0; row < count; ++row) {
    if (next != excluded.end() && *next == row) {
      ++next;
    } else {
      rows.push_back(row);
    }
  }
  return rows;
}

int64_t SizeInBytes(const arrow::Array& array) {
  const arrow::DataType& type = *array.type();
  if (arrow::is_fixed_width(type.id()) && type.id() != arrow::Type::DICTIONARY) {
    return (array.length() * type.bit_width() + 7) / 8;
  }
  // Arrow cannot measure a slice of some layouts, such as views.
  const auto size = arrow::util::ReferencedBufferSize(array);
  return size.ok() ? *size : arrow::util::TotalBufferSize(array);
}

int64_t SizeInBytes(const Arrays& columns) {
  int64_t total = 0;
  for (const ArrayPtr& column : columns) total += SizeInBytes(*column);
  return total;
}

}  // namespace intarsia
