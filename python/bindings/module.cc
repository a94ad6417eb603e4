#include "bindings.h"

NB_MODULE(_core, module) {
  namespace python = intarsia::python;
  python::Pyarrow();  // Now, while no other thread can be importing it for us.
  // A daemon thread or another library may rightly hold our objects until the process ends.
  nanobind::set_leak_warnings(false);
  python::TranslateErrors();
  python::BindConfig(module);
  python::BindAdapters(module);
  python::BindStreams(module);
  python::BindScan(module);
  python::BindWriter(module);
  python::BindTable(module);
  python::BindCatalog(module);
}
