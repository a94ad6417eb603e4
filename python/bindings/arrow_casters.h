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

template <typename T, descr kName, auto Unwrap, auto Wrap>
struct ArrowCaster {
  NB_TYPE_CASTER(std::shared_ptr<T>, const_name("pyarrow.") + kName)

  bool from_python(handle object, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = Unwrap(object.ptr()).ValueOr(nullptr);
    return value != nullptr;
  }

  static handle from_cpp(const Value& pointer, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return pointer ? Wrap(pointer) : none().release();
  }
};

#define INTARSIA_ARROW_CASTER(Class, name)                                      \
  template <>                                                                   \
  struct type_caster<std::shared_ptr<arrow::Class>>                             \
      : ArrowCaster<arrow::Class, const_name(#Class), arrow::py::unwrap_##name, \
                    arrow::py::wrap_##name> {}

INTARSIA_ARROW_CASTER(Buffer, buffer);
INTARSIA_ARROW_CASTER(DataType, data_type);
INTARSIA_ARROW_CASTER(RecordBatch, batch);
INTARSIA_ARROW_CASTER(Scalar, scalar);
INTARSIA_ARROW_CASTER(Schema, schema);
INTARSIA_ARROW_CASTER(Table, table);

}  // namespace nanobind::detail
