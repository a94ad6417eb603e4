// Reshape, of arrow_types.h.
#include <arrow/api.h>
#include <arrow/compute/api.h>

#include "base/status.h"
#include "base/text.h"
#include "iceberg/arrow_types.h"

namespace intarsia {
namespace {

// The array's offsets, counted from its first one.
template <typename To, typename From>
std::shared_ptr<arrow::Buffer> RebasedOffsets(const From* offsets, int64_t length,
                                              const std::string& column) {
  if (!std::in_range<To>(offsets[length] - offsets[0])) {
    throw UnsupportedError(Cat("One value of the column '", column, "' is larger than 2 GiB."));
  }
  std::shared_ptr<arrow::Buffer> buffer =
      Unwrap(arrow::AllocateBuffer((length + 1) * static_cast<int64_t>(sizeof(To))));
  To* out = buffer->mutable_data_as<To>();
  for (int64_t i = 0; i <= length; ++i) out[i] = static_cast<To>(offsets[i] - offsets[0]);
  return buffer;
}

ArrayPtr ReshapeChild(const ArrayPtr& stored, const arrow::Field& field,
                      const std::string& column) {
  ArrayPtr child = Reshape(stored, field.type(), column);
  if (field.nullable() || child->null_count() == 0) return child;
  // These nulls lie under null parents, but writers refuse any null in a required field.
  auto data = child->data()->Copy();
  data->buffers[0] = nullptr;
  data->null_count = 0;
  return arrow::MakeArray(data);
}

ArrayPtr Assemble(const ArrowType& type, const arrow::Array& like, arrow::BufferVector buffers,
                  const Arrays& children) {
  buffers.insert(buffers.begin(), ValidityOf(like));
  auto data = arrow::ArrayData::Make(type, like.length(), std::move(buffers), like.null_count());
  for (const ArrayPtr& child : children) data->child_data.push_back(child->data());
  return arrow::MakeArray(data);
}

template <typename To, typename ListArray>
ArrayPtr ReshapeList(const ListArray& list, const ArrowType& type, const std::string& column) {
  const auto* offsets = list.raw_value_offsets();
  const ArrayPtr items = list.values()->Slice(offsets[0], offsets[list.length()] - offsets[0]);
  return Assemble(type, list, {RebasedOffsets<To>(offsets, list.length(), column)},
                  {ReshapeChild(items, *type->field(0), column)});
}

ArrayPtr ReshapeFixedList(const arrow::LargeListArray& list, const ArrowType& type,
                          const std::string& column) {
  const int64_t size = static_cast<const arrow::FixedSizeListType&>(*type).list_size();
  for (int64_t row = 0; row < list.length(); ++row) {
    if (list.IsNull(row) || list.value_length(row) == size) continue;
    throw CorruptTableError(Cat("The column '", column, "' should hold lists of ", size,
                                " items, but one has ", list.value_length(row),
                                ". Remove the property intarsia.fixed-size-lists to read it."));
  }
  ArrayPtr items = list.values()->Slice(list.value_offset(0), list.length() * size);
  if (list.null_count() > 0) {
    // A null list has no items in the stored form, but takes its full room here.
    arrow::Int64Builder indices;
    Check(indices.Reserve(list.length() * size));
    for (int64_t row = 0; row < list.length(); ++row) {
      if (list.IsNull(row)) Check(indices.AppendNulls(size));
      for (int64_t i = 0; list.IsValid(row) && i < size; ++i) {
        indices.UnsafeAppend(list.value_offset(row) + i);
      }
    }
    items = Unwrap(arrow::compute::Take(*list.values(), *Unwrap(indices.Finish())));
  }
  return Assemble(type, list, {}, {ReshapeChild(items, *type->field(0), column)});
}

ArrayPtr ReshapeBytes(const arrow::LargeBinaryArray& bytes, const ArrowType& type,
                      const std::string& column) {
  const int64_t* offsets = bytes.raw_value_offsets();
  auto data = bytes.value_data()
                  ? arrow::SliceBuffer(bytes.value_data(), offsets[0], bytes.total_values_length())
                  : std::make_shared<arrow::Buffer>(std::string_view(""));
  return Assemble(type, bytes, {RebasedOffsets<int32_t>(offsets, bytes.length(), column), data},
                  {});
}

}  // namespace

ArrayPtr Reshape(const ArrayPtr& stored, const ArrowType& type, const std::string& column) {
  if (stored->length() == 0) return NullArray(type, 0);
  switch (type->id()) {
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return ReshapeBytes(static_cast<const arrow::LargeBinaryArray&>(*stored), type, column);
    case arrow::Type::EXTENSION:
      return arrow::ExtensionType::WrapArray(type, stored);
    case arrow::Type::DURATION:
      return Unwrap(stored->View(type));
    case arrow::Type::LIST:
      return ReshapeList<int32_t>(static_cast<const arrow::LargeListArray&>(*stored), type, column);
    case arrow::Type::LARGE_LIST:
      return ReshapeList<int64_t>(static_cast<const arrow::LargeListArray&>(*stored), type, column);
    case arrow::Type::MAP:
      return ReshapeList<int32_t>(static_cast<const arrow::MapArray&>(*stored), type, column);
    case arrow::Type::FIXED_SIZE_LIST:
      return ReshapeFixedList(static_cast<const arrow::LargeListArray&>(*stored), type, column);
    case arrow::Type::STRUCT: {
      const auto& parent = static_cast<const arrow::StructArray&>(*stored);
      Arrays children;
      for (int i = 0; i < type->num_fields(); ++i) {
        children.push_back(ReshapeChild(parent.field(i), *type->field(i), column));
      }
      return Assemble(type, parent, {}, children);
    }
    default:
      return stored;
  }
}

}  // namespace intarsia
