// pyarrow's objects as Arrow's. They cross as shared pointers rather than through the C data
// interface, which stops short of the 64 levels of nesting that a table may have.
#pragma once

#include <nanobind/nanobind.h>

#include <arrow/python/pyarrow.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/table.h>
#include <arrow/type.h>

#include <memory>

namespace nanobind::detail {

template <typename T, auto Unwrap, auto Wrap>
struct ArrowCaster {
  NB_TYPE_CASTER(std::shared_ptr<T>, const_name("pyarrow object"))

  bool from_python(handle object, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = Unwrap(object.ptr()).ValueOr(nullptr);
    return value != nullptr;
  }

  static handle from_cpp(const Value& pointer, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return pointer ? Wrap(pointer) : none().release();
  }
};

template <>
struct type_caster<std::shared_ptr<arrow::Schema>>
    : ArrowCaster<arrow::Schema, arrow::py::unwrap_schema, arrow::py::wrap_schema> {};

template <>
struct type_caster<std::shared_ptr<arrow::DataType>>
    : ArrowCaster<arrow::DataType, arrow::py::unwrap_data_type, arrow::py::wrap_data_type> {};

template <>
struct type_caster<std::shared_ptr<arrow::RecordBatch>>
    : ArrowCaster<arrow::RecordBatch, arrow::py::unwrap_batch, arrow::py::wrap_batch> {};

template <>
struct type_caster<std::shared_ptr<arrow::Table>>
    : ArrowCaster<arrow::Table, arrow::py::unwrap_table, arrow::py::wrap_table> {};

template <>
struct type_caster<std::shared_ptr<arrow::Buffer>>
    : ArrowCaster<arrow::Buffer, arrow::py::unwrap_buffer, arrow::py::wrap_buffer> {};

}  // namespace nanobind::detail
