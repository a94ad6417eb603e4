#include "base/array_edits.h"

#include <arrow/compare.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>
#include <algorithm>
#include <cmath>
#include <cstring>
#include "base/status.h"

namespace intarsia {
namespace {

const char* BytesOf(const arrow::Array& array, int64_t width) {
  return array.data()->GetValues<char>(1, array.offset() * width);
}

// The array's own values if nothing else can see them, as after decoding; else a copy.
std::shared_ptr<arrow::Buffer> WritableValues(const ArrayPtr& array) {
  const std::shared_ptr<arrow::Buffer>& own = array->data()->buffers[1];
  if (array.use_count() == 1 && array->data().use_count() == 1 && own.use_count() == 1 &&
      own->is_mutable() && !own->parent() && array->offset() == 0) {
    return own;
  }
  const int64_t width = array->type()->byte_width();
  std::shared_ptr<arrow::Buffer> copy = Unwrap(arrow::AllocateBuffer(array->length() * width));
  std::memcpy(copy->mutable_data(), BytesOf(*array, width), copy->size());
  return copy;
}

ArrayPtr OverlayFixedWidth(const arrow::Array& base, const std::shared_ptr<arrow::Buffer>& values,
                           const std::vector<Layer>& layers) {
  const int64_t rows = base.length();
  const int64_t width = base.type()->byte_width();
  char* out = values->mutable_data_as<char>();

  std::shared_ptr<arrow::Buffer> validity;
  const auto has_nulls = [](const Layer& layer) { return layer.values->null_count() > 0; };
  if (base.null_count() > 0) {
    validity = Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(),
                                                  base.null_bitmap_data(), base.offset(), rows));
  } else if (std::ranges::any_of(layers, has_nulls)) {
    validity = Unwrap(arrow::AllocateBitmap(rows));
    std::memset(validity->mutable_data(), 0xFF, validity->size());
  }
  for (const auto& [targets, source] : layers) {
    const auto scatter = [&targets, out, in = BytesOf(*source, width)](auto bytes) {
      for (size_t i = 0; i < targets.size(); ++i)
        std::memcpy(out + (targets[i] * bytes), in + (i * bytes), bytes);
    };
    // A copy of a known size is one instruction.
    if (width == 8) {
      scatter(std::integral_constant<size_t, 8>());
    } else if (width == 4) {
      scatter(std::integral_constant<size_t, 4>());
    } else {
      scatter(static_cast<size_t>(width));
    }
    if (!validity) continue;
    uint8_t* bits = validity->mutable_data();
    for (const uint32_t row : targets) arrow::bit_util::SetBit(bits, row);
    for (const uint32_t i : NullRows(*source)) arrow::bit_util::ClearBit(bits, targets[i]);
  }
  return arrow::MakeArray(arrow::ArrayData::Make(base.type(), rows, {validity, values}));
}

}  // namespace

ArrayPtr Overlay(ArrayPtr base, const std::vector<Layer>& layers) {
  if (layers.empty() || base->length() == 0) return base;
  if (base->type()->byte_width() > 0) return OverlayFixedWidth(*base, WritableValues(base), layers);
  Arrays parts = {base};
  RowIndices picks = RowsExcept(base->length());
  auto next = static_cast<uint32_t>(base->length());
  for (const auto& [rows, values] : layers) {
    parts.push_back(values);
    for (const uint32_t row : rows) picks[row] = next++;
  }
  return TakeRows(ConcatenateArrays(parts), picks);
}

RowIndices DifferingRows(const arrow::Array& a, const arrow::Array& b) {
  const auto options = arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false);
  RowIndices rows;
  const int64_t width = a.type()->byte_width();
  const auto have_same_bytes = [&](int64_t begin, int64_t end) {
    return width > 0 &&
           std::memcmp(BytesOf(a, width) + (begin * width), BytesOf(b, width) + (begin * width),
                       (end - begin) * width) == 0;
  };
  const auto is_same = [&](int64_t row) {
    if (a.IsNull(row) || b.IsNull(row)) return a.IsNull(row) == b.IsNull(row);
    if (have_same_bytes(row, row + 1)) return true;
    // Equal values can have other bytes only if they are not flat, or are NaN.
    const bool is_nan =
        (a.type_id() == arrow::Type::DOUBLE && std::isnan(ValuesOf<double>(a)[row])) ||
        (a.type_id() == arrow::Type::FLOAT && std::isnan(ValuesOf<float>(a)[row]));
    return (width <= 0 || is_nan) && a.RangeEquals(b, row, row + 1, row, options);
  };
  // A correction changes few rows, so most blocks are passed over whole.
  constexpr int64_t kBlockRows = 256;
  const bool are_plain = width > 0 && a.null_count() == 0 && b.null_count() == 0;
  for (int64_t begin = 0; begin < a.length(); begin += kBlockRows) {
    const int64_t end = std::min(a.length(), begin + kBlockRows);
    if (are_plain ? have_same_bytes(begin, end) : a.RangeEquals(b, begin, end, begin, options))
      continue;
    for (int64_t row = begin; row < end; ++row) {
      if (!is_same(row)) rows.push_back(static_cast<uint32_t>(row));
    }
  }
  return rows;
}

RowIndices UnionOf(const RowIndices& a, const RowIndices& b) {
  RowIndices rows;
  std::ranges::set_union(a, b, std::back_inserter(rows));
  return rows;
}

RowIndices IntersectionOf(const RowIndices& a, const RowIndices& b) {
  RowIndices rows;
  std::ranges::set_intersection(a, b, std::back_inserter(rows));
  return rows;
}

RowIndices Without(const RowIndices& rows, const RowIndices& excluded) {
  RowIndices kept;
  std::ranges::set_difference(rows, excluded, std::back_inserter(kept));
  return kept;
}

}  // namespace intarsia
