#include "callbacks.h"

namespace intarsia::python {

// Whoever has the GIL may be waiting for this thread, as DuckDB does when it closes a cursor.
PythonPeer::~PythonPeer() {
  if (!nb::is_alive() || Py_IsInitialized() == 0) return;
  if (PyGILState_Check() != 0) {
    object_.dec_ref();
    return;
  }
  const auto release = [](void* object) {
    Py_DECREF(static_cast<PyObject*>(object));
    return 0;
  };
  Py_AddPendingCall(release, object_.ptr());
}

nb::object Invoke(nb::handle function, const nb::tuple& arguments) {
  PyObject* result =
      UntilExit([&] { return PyObject_Call(function.ptr(), arguments.ptr(), nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

Compute ComputeOf(nb::handle function) {
  using Batch = std::shared_ptr<arrow::RecordBatch>;
  return [peer = std::make_shared<PythonPeer>(nb::borrow(function))](const Batch& batch) {
    const AcquireGil gil;
    if (!gil) throw InputError("The function cannot be called, because Python is exiting.");
    try {
      return nb::cast<Batch>(Invoke(peer->object(), nb::make_tuple(batch)));
    } catch (const nb::python_error& error) {
      const nb::module_ ours = nb::module_::import_("intarsia.errors");
      const std::string message = nb::str(error.value()).c_str();
      if (error.matches(ours.attr("_FunctionError"))) std::throw_with_nested(InputError(message));
      if (error.matches(ours.attr("SchemaMismatchError")))
        std::throw_with_nested(SchemaMismatchError(message));
      throw;
    }
  };
}

void PythonPeer::ThrowAsOurs(const nb::python_error& error, const std::string& path) {
  if (!error.matches(PyExc_Exception)) return;
  const std::string message = nb::str(error.value()).c_str();
  const nb::module_ ours = nb::module_::import_("intarsia.errors");
  if (error.matches(PyExc_FileNotFoundError)) throw FileNotFoundError(message, path);
  if (error.matches(ours.attr("UnsupportedError"))) throw UnsupportedError(message, path);
  if (error.matches(ours.attr("TableNotFoundError"))) throw TableNotFoundError(message, path);
  throw StorageError(message, path);
}

}  // namespace intarsia::python
