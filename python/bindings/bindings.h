// What every file of the extension module needs. The module converts and does nothing else:
// python/intarsia checks the types of arguments, and the library holds the rules.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "arrow_casters.h"
#include "intarsia/table.h"
#include "records.h"

namespace intarsia::python {

// Runs a step that takes the GIL. An exiting interpreter ends daemon threads there by unwinding
// them, which our frames would turn into an abort. They wait for the exit instead.
template <typename Step>
auto UntilExit(Step&& step) noexcept {
  try {
    return step();
  } catch (...) {
    for (;;) pause();
  }
}

// It is false, and holds nothing, once the interpreter is going.
class AcquireGil {
 public:
  AcquireGil() {
    if (nb::is_alive() && Py_IsInitialized() != 0) state_ = UntilExit(PyGILState_Ensure);
  }
  AcquireGil(const AcquireGil&) = delete;
  AcquireGil& operator=(const AcquireGil&) = delete;

  ~AcquireGil() {
    if (state_) UntilExit([&] { PyGILState_Release(*state_); });
  }

  explicit operator bool() const { return state_.has_value(); }

 private:
  std::optional<PyGILState_STATE> state_;
};

class ReleaseGil {
 public:
  ReleaseGil() : state_(PyEval_SaveThread()) {}
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;

  ~ReleaseGil() {
    UntilExit([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

// Arguments and results are still converted with the GIL held.
using WithoutGil = nb::call_guard<ReleaseGil>;

// What Python holds of one of the library's interfaces. Unlike nanobind's own shared pointers, the
// library can let go of it without the GIL.
template <typename T>
struct Held {
  std::shared_ptr<T> pointer;
};

// The Python object that serves the table's requests, or None on a disk.
nb::object StoreOf(const Table& table);

// It takes the GIL for each call, on any thread.
Compute ComputeOf(nb::handle function);

// Calls `function(rows, error)` with the GIL, on any thread.
OnRefusal OnRefusalOf(nb::handle function);

// Python's KeyboardInterrupt and the like, on its way through code that catches every
// std::exception.
struct Interruption {
  std::exception_ptr error;
};

// As an exception of intarsia.errors.
nb::object ExceptionOf(const Error& error);
// A list of the dicts that were given, or else an Arrow table.
nb::object RowsOf(const GivenRows& given);

// A Writer that lets go of the GIL while it ends.
struct HeldWriter {
  std::shared_ptr<Writer> writer;
};
HeldWriter NewWriter(Table& table, const WriterOptions& options);

void TranslateErrors();
void BindWriter(nb::module_& module);
void BindConfig(nb::module_& module);
void BindAdapters(nb::module_& module);
void BindStreams(nb::module_& module);
void BindScan(nb::module_& module);
void BindTable(nb::module_& module);
void BindCatalog(nb::module_& module);

}  // namespace intarsia::python

namespace nanobind::detail {

template <typename T>
struct HeldCaster {
  using Held = intarsia::python::Held<T>;
  NB_TYPE_CASTER(std::shared_ptr<T>, make_caster<Held>::Name)

  bool from_python(handle object, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (isinstance<Held>(object)) value = inst_ptr<Held>(object)->pointer;
    return value != nullptr;
  }
};

template <>
struct type_caster<std::shared_ptr<intarsia::Storage>> : HeldCaster<intarsia::Storage> {};

template <>
struct type_caster<intarsia::Source> : HeldCaster<arrow::RecordBatchReader> {};

template <>
struct type_caster<intarsia::Compute> {
  NB_TYPE_CASTER(intarsia::Compute, const_name("collections.abc.Callable"))

  bool from_python(handle function, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = intarsia::python::ComputeOf(function);
    return true;
  }
};

template <>
struct type_caster<intarsia::OnRefusal> {
  NB_TYPE_CASTER(intarsia::OnRefusal, const_name("collections.abc.Callable"))

  bool from_python(handle function, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = intarsia::python::OnRefusalOf(function);
    return true;
  }
};

}  // namespace nanobind::detail
