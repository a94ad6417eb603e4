#include "base/arrays.h"

#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/byte_size.h>

#include <arrow/util/bit_util.h>
#include <algorithm>
#include <array>
#include <cstring>
#include "base/parallel.h"
#include "base/settings.h"
#include "base/status.h"

namespace intarsia {
namespace {

// Arrow's kernel spends more on finding itself and on checking than a small gather takes.
template <typename T>
ArrayPtr GatherNumbers(const arrow::Array& array, std::span<const uint32_t> rows) {
  const std::span<const T> values = ValuesOf<T>(array);
  const std::shared_ptr<arrow::Buffer> taken =
      Unwrap(arrow::AllocateBuffer(std::ssize(rows) * int64_t{sizeof(T)}));
  constexpr size_t kRowsAhead = 32;
  const bool misses_cache = values.size_bytes() > (16 << 20);
  T* out = taken->mutable_data_as<T>();
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] >= values.size()) throw Error("A row number lies outside its array.");
    if (misses_cache && i + kRowsAhead < rows.size())
      __builtin_prefetch(values.data() + std::min<size_t>(rows[i + kRowsAhead], values.size()));
    out[i] = values[rows[i]];
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(array.type(), std::ssize(rows), {nullptr, taken}, 0));
}

// The offsets and the items of some rows of strings, or of lists of numbers. Arrow takes each item
// of a list by an index of its own, and waits for each row's memory in turn.
std::pair<std::shared_ptr<arrow::Buffer>, std::shared_ptr<arrow::Buffer>> GatherRanges(
    const arrow::Array& array, const char* items, int64_t item_bytes,
    std::span<const uint32_t> rows) {
  constexpr size_t kRowsAhead = 16;
  const auto* offsets = array.data()->GetValues<int64_t>(1);
  const std::shared_ptr<arrow::Buffer> new_offsets =
      Unwrap(arrow::AllocateBuffer((std::ssize(rows) + 1) * 8));
  auto* starts = new_offsets->mutable_data_as<int64_t>();
  std::vector<int64_t> sources(rows.size());
  starts[0] = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] >= array.length()) throw Error("A row number lies outside its array.");
    sources[i] = offsets[rows[i]] * item_bytes;
    starts[i + 1] = starts[i] + offsets[size_t{rows[i]} + 1] - offsets[rows[i]];
  }
  const std::shared_ptr<arrow::Buffer> taken =
      Unwrap(arrow::AllocateBuffer(starts[rows.size()] * item_bytes));
  char* out = taken->mutable_data_as<char>();
  for (size_t i = 0; i < rows.size() && starts[i] < starts[rows.size()]; ++i) {
    __builtin_prefetch(items + sources[std::min(i + kRowsAhead, rows.size() - 1)]);
    std::memcpy(out + (starts[i] * item_bytes), items + sources[i],
                (starts[i + 1] - starts[i]) * item_bytes);
  }
  return {new_offsets, taken};
}

// Arrow writes its zeros. Many of those from calloc take no memory, since nothing does.
class Zeros : public arrow::Buffer {
 public:
  explicit Zeros(int64_t size) : Buffer(static_cast<uint8_t*>(std::calloc(size + 64, 1)), size) {
    if (data_ == nullptr) throw std::bad_alloc();
  }
  ~Zeros() override { std::free(const_cast<uint8_t*>(data_)); }
};

// Null for an array that is left to Arrow.
ArrayPtr Gather(const arrow::Array& array, std::span<const uint32_t> rows) {
  const auto width_of = [](const arrow::Array& numbers) {
    return arrow::is_primitive(numbers.type_id()) && numbers.null_count() == 0
               ? numbers.type()->byte_width()
               : 0;
  };
  if (width_of(array) == 4) return GatherNumbers<uint32_t>(array, rows);
  if (width_of(array) == 8) return GatherNumbers<uint64_t>(array, rows);
  if (array.null_count() > 0) return nullptr;
  if (arrow::is_large_binary_like(array.type_id())) {
    const auto [offsets, bytes] = GatherRanges(array, array.data()->GetValues<char>(2, 0), 1, rows);
    return arrow::MakeArray(
        arrow::ArrayData::Make(array.type(), std::ssize(rows), {nullptr, offsets, bytes}, 0));
  }
  if (array.type_id() != arrow::Type::LARGE_LIST) return nullptr;
  const arrow::Array& items = *static_cast<const arrow::LargeListArray&>(array).values();
  const int64_t width = width_of(items);
  if (width <= 0) return nullptr;
  const auto [offsets, numbers] =
      GatherRanges(array, items.data()->GetValues<char>(1, items.offset() * width), width, rows);
  const auto taken =
      arrow::ArrayData::Make(items.type(), numbers->size() / width, {nullptr, numbers}, 0);
  return arrow::MakeArray(
      arrow::ArrayData::Make(array.type(), std::ssize(rows), {nullptr, offsets}, {taken}, 0));
}

}  // namespace

ArrayPtr IntegersAs(std::vector<int64_t> values, const ArrowType& type) {
  if (type->byte_width() == 8) return Unwrap(ArrayOf(std::move(values))->View(type));
  std::vector<int32_t> narrow(values.size());
  std::ranges::transform(values, narrow.begin(), [](int64_t value) {
    return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
  });
  return Unwrap(ArrayOf(std::move(narrow))->View(type));
}

BatchPtr BatchOf(Arrays columns, int64_t rows) {
  arrow::FieldVector fields;
  for (const ArrayPtr& column : columns) fields.push_back(arrow::field("", column->type()));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(columns));
}

ArrayPtr TakeRows(const ArrayPtr& array, std::span<const uint32_t> rows) {
  if (rows.empty()) return array->Slice(0, 0);
  if (ArrayPtr gathered = Gather(*array, rows)) return gathered;
  const arrow::UInt32Array indices(std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()));
  return Unwrap(arrow::compute::Take(*array, indices));
}

Arrays TakeRows(const Arrays& columns, std::span<const uint32_t> rows) {
  Arrays taken;
  for (const ArrayPtr& column : columns) taken.push_back(TakeRows(column, rows));
  return taken;
}

ArrayPtr TakeOrNull(const ArrayPtr& array, std::span<const uint32_t> rows) {
  if (std::ranges::find(rows, kNoRow) == rows.end()) return TakeRows(array, rows);
  const std::shared_ptr<arrow::Buffer> validity =
      Unwrap(arrow::AllocateEmptyBitmap(std::ssize(rows)));
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] != kNoRow) arrow::bit_util::SetBit(validity->mutable_data(), i);
  }
  const arrow::UInt32Array indices(std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()),
                                   validity, arrow::kUnknownNullCount);
  return Unwrap(arrow::compute::Take(*array, indices));
}

Arrays SliceRows(const Arrays& columns, int64_t offset, int64_t length) {
  Arrays slices;
  for (const ArrayPtr& column : columns) slices.push_back(column->Slice(offset, length));
  return slices;
}

ArrayPtr ConcatenateArrays(const Arrays& parts) {
  if (parts.size() == 1) return parts[0];
  // A large source is read in slices, which need not be copied to be whole again.
  const auto leaves_gap = [](const ArrayPtr& a, const ArrayPtr& b) {
    return a->data()->buffers != b->data()->buffers || a->offset() + a->length() != b->offset();
  };
  if (parts.empty() || !arrow::is_primitive(parts[0]->type_id()) ||
      std::ranges::adjacent_find(parts, leaves_gap) != parts.end())
    return Unwrap(arrow::Concatenate(parts));
  const int64_t first = parts[0]->offset();
  return arrow::MakeArray(arrow::ArrayData::Make(
      parts[0]->type(), parts.back()->offset() + parts.back()->length() - first,
      parts[0]->data()->buffers, arrow::kUnknownNullCount, first));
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
  if (type->byte_width() <= 0 || !arrow::is_primitive(type->id()))
    return Unwrap(arrow::MakeArrayOfNull(type, length));
  const auto zeros = std::make_shared<Zeros>(length * type->byte_width());
  return arrow::MakeArray(arrow::ArrayData::Make(type, length, {zeros, zeros}, length));
}

ArrayPtr CastArray(const ArrayPtr& array, const ArrowType& type) {
  if (array->type()->Equals(type)) return array;
  // Arrow's cast takes longer to set up than a small batch of text takes to convert.
  if (array->type_id() != arrow::Type::STRING || type->id() != arrow::Type::LARGE_STRING ||
      array->length() == 0)
    return Unwrap(arrow::compute::Cast(*array, type));
  const auto& text = static_cast<const arrow::StringArray&>(*array);
  std::vector<int64_t> offsets(text.raw_value_offsets(),
                               text.raw_value_offsets() + text.length() + 1);
  return std::make_shared<arrow::LargeStringArray>(
      text.length(), arrow::Buffer::FromVector(std::move(offsets)), text.value_data(),
      ValidityOf(text), text.null_count());
}

int64_t NanosIn(arrow::TimeUnit::type unit) {
  constexpr std::array<int64_t, 4> kNanos = {1'000'000'000, 1'000'000, 1'000, 1};
  return kNanos.at(unit);
}

bool IsNaiveTimestamp(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

std::shared_ptr<arrow::Buffer> ValidityOf(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  if (array.offset() == 0) return array.null_bitmap();
  return Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), array.null_bitmap_data(),
                                            array.offset(), array.length()));
}

RowIndices NullRows(const arrow::Array& array) {
  RowIndices rows;
  for (uint32_t row = 0; array.null_count() > 0 && row < array.length(); ++row) {
    if (array.IsNull(row)) rows.push_back(row);
  }
  return rows;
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
  if (type.id() == arrow::Type::STRING)
    return (4 * array.length()) +
           static_cast<const arrow::StringArray&>(array).total_values_length();
  if (arrow::is_large_binary_like(type.id()))
    return (8 * array.length()) +
           static_cast<const arrow::LargeBinaryArray&>(array).total_values_length();
  // Arrow cannot measure a slice of some layouts, such as views.
  const auto size = arrow::util::ReferencedBufferSize(array);
  return size.ok() ? *size : arrow::util::TotalBufferSize(array);
}

int64_t SizeInBytes(const Arrays& columns) {
  int64_t total = 0;
  for (const ArrayPtr& column : columns) total += SizeInBytes(*column);
  return total;
}

namespace {

int64_t WidestRowBytes(const arrow::ArrayData& data) {
  int64_t inner = data.child_data.empty() ? std::max(1, data.type->byte_width()) : 0;
  for (const auto& child : data.child_data) inner += WidestRowBytes(*child);
  const auto longest = [&](const auto* offsets) {
    int64_t most = 0;
    for (int64_t row = 0; row < data.length; ++row)
      most = std::max<int64_t>(most, offsets[row + 1] - offsets[row]);
    return 8 + std::min(most * inner, MemoryLimit());
  };
  if (data.type->id() == arrow::Type::MAP) return longest(data.GetValues<int32_t>(1));
  const bool has_offsets =
      arrow::is_large_binary_like(data.type->id()) || data.type->id() == arrow::Type::LARGE_LIST;
  return has_offsets ? longest(data.GetValues<int64_t>(1)) : inner;
}

}  // namespace

int64_t RepeatedRowsPerBatch(const Arrays& columns) {
  int64_t row_bytes = 1;
  for (const ArrayPtr& column : columns) row_bytes += WidestRowBytes(*column->data());
  return std::clamp<int64_t>(MemoryLimit() / 32 / row_bytes, 1, 1 << 17);
}

}  // namespace intarsia
