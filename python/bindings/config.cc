// The process's settings, and the callbacks that lead back into Python.
#include "intarsia/config.h"

#include <arrow/memory_pool.h>
#include <pthread.h>

#include "bindings.h"
#include "intarsia/options.h"
#include "streams.h"

namespace intarsia::python {
namespace {

// Python handles signals on this thread alone, so no other needs to queue for the GIL.
unsigned long main_thread = 0;

bool OnMainThread() { return PyThread_get_thread_ident() == main_thread; }

// The handles are never released: the settings that hold them outlive the interpreter.
void SetCallbacks(unsigned long main_thread_id, nb::callable on_progress, nb::callable on_warning) {
  main_thread = main_thread_id;
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });

  Config config = GetConfig();
  config.check_interrupt = [] {
    CheckReadCancelled();
    if (!OnMainThread()) return;
    const AcquireGil gil;
    if (gil && PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  config.on_progress = [report = on_progress.release()](const ProgressEvent& event) {
    if (!OnMainThread()) return;
    const AcquireGil gil;
    if (gil) report(event.task, event.unit, event.done, event.total, event.finished);
  };
  config.on_warning = [warn = on_warning.release()](const Message& message) {
    const AcquireGil gil;
    if (gil) warn(MessageOf(message));
  };
  Configure(std::move(config));
}

void SetResources(int64_t memory_limit_bytes, int threads, std::string scratch_dir) {
  Config config = GetConfig();
  config.memory_limit_bytes = memory_limit_bytes;
  config.threads = threads;
  config.scratch_dir = std::move(scratch_dir);
  Configure(std::move(config));
}

std::map<std::string, int64_t> CountersByName() {
  const Counters counters = GetCounters();
  return {{"parquet_files_opened", counters.parquet_files_opened},
          {"column_chunks_decoded", counters.column_chunks_decoded},
          {"bytes_spilled", counters.bytes_spilled},
          {"cells_computed", counters.cells_computed}};
}

}  // namespace

void BindConfig(nb::module_& module) {
  module.def("set_callbacks", &SetCallbacks);
  module.def("set_resources", &SetResources, WithoutGil());
  module.def("memory_limit", [] { return GetConfig().memory_limit_bytes; });
  module.def("threads", [] { return GetConfig().threads; });
  module.def("scratch_dir", [] { return GetConfig().scratch_dir; });
  module.def("counters", &CountersByName);
  module.def("release_unused_memory", [] { arrow::default_memory_pool()->ReleaseUnused(); });
  module.def("library_version", &LibraryVersion);
  module.def("parse_byte_size", &ParseByteSize);
  module.def("parse_duration_micros", &ParseDurationMicros);
}

}  // namespace intarsia::python
