// pyarrow's objects as arguments and results.
#pragma once

#include <nanobind/nanobind.h>

#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <arrow/type.h>

#include <memory>

#include "crossing.h"

namespace nanobind::detail {

template <typename T, descr kName>
struct ArrowCaster {
  NB_TYPE_CASTER(std::shared_ptr<T>, const_name("pyarrow.") + kName)

  bool from_python(handle object, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      if (!isinstance(object, intarsia::python::Pyarrow().attr(kName.text))) return false;
      intarsia::python::FromPyarrow(object, value);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  static handle from_cpp(const Value& pointer, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    try {
      return pointer ? intarsia::python::ToPyarrow(pointer).release() : none().release();
    } catch (python_error& error) {
      error.restore();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return {};
  }
};

#define INTARSIA_ARROW_CASTER(Class)                \
  template <>                                       \
  struct type_caster<std::shared_ptr<arrow::Class>> \
      : ArrowCaster<arrow::Class, const_name(#Class)> {}

INTARSIA_ARROW_CASTER(DataType);
INTARSIA_ARROW_CASTER(RecordBatch);
INTARSIA_ARROW_CASTER(Scalar);
INTARSIA_ARROW_CASTER(Schema);
INTARSIA_ARROW_CASTER(Table);

}  // namespace nanobind::detail
