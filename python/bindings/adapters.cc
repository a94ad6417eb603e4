// The library's interfaces to object stores, catalog services and executors, as Python objects
// implement them. Those lie in python/intarsia/_cloud and _executors.py.
#include <nanobind/stl/tuple.h>

#include "callbacks.h"
#include "intarsia/object_store.h"

namespace intarsia::python {
namespace {

using Entry = CatalogClient::Entry;
using ListedRow = std::tuple<std::string, bool, int64_t, int64_t>;

std::string ContentOfBuffer(nb::handle object) {
  Py_buffer view;
  if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_SIMPLE) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&view, PyBuffer_Release);
  return {static_cast<const char*>(view.buf), static_cast<size_t>(view.len)};
}

std::vector<ListedObject> ListingOf(nb::handle rows) {
  std::vector<ListedObject> objects;
  for (const auto& [url, is_folder, size_bytes, modified_ms] :
       nb::cast<std::vector<ListedRow>>(rows))
    objects.push_back({url, {is_folder, size_bytes, modified_ms}});
  return objects;
}

class PythonUpload : public Upload {
 public:
  PythonUpload(nb::object upload, std::string url)
      : peer_(std::move(upload)), url_(std::move(url)) {}

  ~PythonUpload() override {
    try {
      if (!is_complete_) peer_.With(url_, [&] { peer_.Call("abort"); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its parts are only litter.
    }
  }

  void Add(std::string_view bytes) override {
    peer_.With(url_, [&] { peer_.Call("add", BytesOf(bytes)); });
  }

  void Complete() override {
    peer_.With(url_, [&] { peer_.Call("complete"); });
    is_complete_ = true;
  }

 private:
  PythonPeer peer_;
  std::string url_;
  bool is_complete_ = false;
};

class PythonStore : public ObjectStore {
 public:
  explicit PythonStore(nb::object store) : peer_(std::move(store)) {}

  nb::handle object() const { return peer_.object(); }

  std::optional<ObjectPart> Get(const std::string& url, const GetOptions& options) override {
    return peer_.With(url, [&]() -> std::optional<ObjectPart> {
      nb::object range = nb::none();
      if (options.range)
        range =
            nb::make_tuple(options.range->offset, options.range->offset + options.range->length);
      const nb::object part = peer_.Call("get", url, range, options.last_bytes, options.unless_tag);
      if (part.is_none()) return std::nullopt;
      return ObjectPart{ContentOfBuffer(part[0]), nb::cast<int64_t>(part[1]),
                        nb::cast<int64_t>(part[2]), nb::cast<std::string>(part[3])};
    });
  }

  std::optional<FileStatus> Head(const std::string& url) override {
    return peer_.With(url, [&]() -> std::optional<FileStatus> {
      const nb::object found = peer_.Call("head", url);
      if (found.is_none()) return std::nullopt;
      return FileStatus{false, nb::cast<int64_t>(found[0]), nb::cast<int64_t>(found[1])};
    });
  }

  std::vector<ListedObject> List(const std::string& folder, const std::string& after,
                                 const std::string& before) override {
    return peer_.With(folder,
                      [&] { return ListingOf(peer_.Call("list_below", folder, after, before)); });
  }

  std::vector<ListedObject> ListFolder(const std::string& folder) override {
    return peer_.With(folder, [&] { return ListingOf(peer_.Call("list_folder", folder)); });
  }

  std::string Put(const std::string& url, std::string_view content) override {
    return peer_.With(
        url, [&] { return nb::cast<std::string>(peer_.Call("put", url, BytesOf(content))); });
  }

  std::optional<std::string> PutIfAbsent(const std::string& url,
                                         std::string_view content) override {
    return peer_.With(url, [&] {
      return nb::cast<std::optional<std::string>>(
          peer_.Call("put_if_absent", url, BytesOf(content)));
    });
  }

  std::optional<std::string> PutSoon(const std::string& url, std::string_view content,
                                     const std::function<void()>& afterwards) override {
    return peer_.With(url, [&] {
      const nb::object later = nb::cpp_function([afterwards] { afterwards(); }, WithoutGil());
      return nb::cast<std::optional<std::string>>(
          peer_.Call("put_soon", url, BytesOf(content), later));
    });
  }

  std::unique_ptr<Upload> StartUpload(const std::string& url) override {
    return peer_.With(
        url, [&] { return std::make_unique<PythonUpload>(peer_.Call("start_upload", url), url); });
  }

  std::unique_ptr<Upload> StartUploadFrom(const std::string& url,
                                          const CopiedParts& first) override {
    return peer_.With(url, [&]() -> std::unique_ptr<Upload> {
      nb::object upload =
          peer_.Call("start_upload_from", url, first.url, first.tag, first.part_bytes, first.count);
      return upload.is_none() ? nullptr : std::make_unique<PythonUpload>(std::move(upload), url);
    });
  }

  void Delete(const std::vector<std::string>& urls) override {
    if (!urls.empty()) peer_.With(urls[0], [&] { peer_.Call("delete", urls); });
  }

 private:
  PythonPeer peer_;
};

class PythonCatalogClient : public CatalogClient {
 public:
  explicit PythonCatalogClient(nb::object client) : peer_(std::move(client)) {}

  Entry Load(const std::string& known_location) override {
    return peer_.With("", [&] {
      const nb::object entry = peer_.Call("load", known_location);
      return Entry{nb::cast<std::string>(entry[0]), nb::cast<std::string>(entry[1])};
    });
  }

  Reply Commit(const CommitRequest& request) override {
    return peer_.With("", [&] {
      const nb::object reply = peer_.Call("commit", request.requirements, request.updates);
      return Reply{nb::cast<Outcome>(reply[0]),
                   {nb::cast<std::string>(reply[1]), nb::cast<std::string>(reply[2])},
                   nb::cast<std::string>(reply[3])};
    });
  }

 private:
  PythonPeer peer_;
};

class PythonExecutor : public Executor {
 public:
  explicit PythonExecutor(nb::object run) : run_(std::move(run)) {}

  void Run(const TaskList& tasks) override {
    const AcquireGil gil;
    if (!gil) throw InputError("The executor cannot be called, because Python is exiting.");
    // A traceback can keep these functions for longer than the list lives.
    const auto list = std::make_shared<const TaskList*>(&tasks);
    const auto alive = [weak = std::weak_ptr(list)]() -> const TaskList& {
      if (weak.expired()) throw InputError("The job has ended.");
      return **weak.lock();
    };
    run_.Call("__call__", BytesOf(tasks.job), tasks.count,
              nb::cpp_function([alive](size_t i) { return BytesOf(alive().task(i)); }),
              nb::cpp_function([alive](size_t i, const nb::bytes& result) {
                alive().finish(i, ViewOf(result));
              }));
  }

 private:
  PythonPeer run_;
};

nb::bytes RunTask(const TaskRunner& runner, const nb::bytes& task,
                  const std::optional<Compute>& compute) {
  const std::string_view bytes = ViewOf(task);
  std::string result;
  {
    const ReleaseGil released;
    result = runner.Run(bytes, compute.value_or(nullptr));
  }
  return BytesOf(result);
}

}  // namespace

nb::object StoreOf(const Table& table) {
  const auto* store = dynamic_cast<const PythonStore*>(table.storage()->object_store());
  return store != nullptr ? nb::borrow(store->object()) : nb::none();
}

void BindAdapters(nb::module_& module) {
  nb::class_<Held<Storage>>(module, "Storage")
      .def(
          "__init__",
          [](Held<Storage>* self, nb::object store) {
            new (self) Held<Storage>{
                store.is_none() ? LocalStorage()
                                : ObjectStorage(std::make_shared<PythonStore>(std::move(store)))};
          },
          nb::arg("store").none());

  nb::enum_<CatalogClient::Outcome>(module, "Outcome")
      .value("COMMITTED", CatalogClient::Outcome::kCommitted)
      .value("CONFLICT", CatalogClient::Outcome::kConflict)
      .value("REFUSED", CatalogClient::Outcome::kRefused)
      .value("UNKNOWN", CatalogClient::Outcome::kUnknown);
  module.def("open_in_catalog", [](nb::object client, const std::shared_ptr<Storage>& storage) {
    const auto adapter = std::make_shared<PythonCatalogClient>(std::move(client));
    const ReleaseGil released;
    return Table::OpenInCatalog(adapter, storage);
  });

  const nb::class_<Executor> executor(module, "Executor");
  nb::class_<PythonExecutor>(module, "PythonExecutor", executor).def(nb::init<nb::object>());
  nb::class_<TaskRunner>(module, "TaskRunner")
      .def("__init__",
           [](TaskRunner* self, const nb::bytes& job, const std::shared_ptr<Storage>& storage) {
             new (self) TaskRunner(ViewOf(job), storage);
           })
      .def("run", &RunTask);
}

}  // namespace intarsia::python
