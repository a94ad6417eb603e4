#include "streams.h"

#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "intarsia/errors.h"

namespace intarsia::python {
namespace {

thread_local const std::atomic<bool>* read_cancelled = nullptr;

void ThrowIfFailed(const arrow::Status& status) {
  if (status.ok()) return;
  RethrowCause(status);
  throw Error(status.message());
}

class IteratorReader : public arrow::RecordBatchReader {
 public:
  IteratorReader(std::shared_ptr<arrow::Schema> schema, nb::iterator batches)
      : schema_(std::move(schema)), batches_(batches.release()) {}

  ~IteratorReader() override {
    const AcquireGil gil;
    if (gil) UntilExit([&] { Py_DECREF(batches_.ptr()); });
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      *batch = Pull();
      if (*batch) RequireDeclaredColumns(**batch);
      return arrow::Status::OK();
    } catch (const std::exception&) {
      return ToStatus(std::current_exception());
    }
  }

 private:
  std::shared_ptr<arrow::RecordBatch> Pull() const {
    const AcquireGil gil;
    if (!gil) throw InputError("The source cannot be read, because Python is exiting.");
    const nb::object next = nb::steal(UntilExit([&] { return PyIter_Next(batches_.ptr()); }));
    if (!next.is_valid() && PyErr_Occurred() != nullptr) throw nb::python_error();
    std::shared_ptr<arrow::RecordBatch> batch;
    if (next.is_valid()) FromPyarrow(next, batch);
    return batch;
  }

  // pyarrow lets a generator yield any batch, and the library relies on the declared types.
  void RequireDeclaredColumns(const arrow::RecordBatch& batch) const {
    const auto same = [](const auto& a, const auto& b) {
      return a->name() == b->name() && a->type()->Equals(b->type());
    };
    if (batch.schema() == schema_) return;
    if (std::ranges::equal(batch.schema()->fields(), schema_->fields(), same)) return;
    throw InputError("A batch of the source does not have the columns that the source declares.");
  }

  std::shared_ptr<arrow::Schema> schema_;
  nb::handle batches_;
};

}  // namespace

// Takes one caller at a time, frees the source at its end, and stays failed once it has failed.
class Reader::Stream : public arrow::RecordBatchReader {
 public:
  explicit Stream(Source batches) : schema_(batches->schema()), batches_(std::move(batches)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    // Some consumers of an exported stream keep the GIL, which requests to an object store need.
    std::optional<ReleaseGil> released;
    if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) released.emplace();
    const std::scoped_lock lock(mutex_);
    batch->reset();
    if (batches_ && !cancelled_) {
      const auto* outer = std::exchange(read_cancelled, &cancelled_);
      status_ = batches_->ReadNext(batch);
      read_cancelled = outer;
    }
    // A cancellation is no failure of the scan, so it is not kept as one.
    if (cancelled_ && batches_) status_ = arrow::Status::OK();
    if (!status_.ok() || !*batch) batches_.reset();
    return cancelled_ ? arrow::Status::Cancelled("The scan was cancelled") : status_;
  }

  void Cancel() { cancelled_ = true; }

  arrow::Status status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

 private:
  const std::shared_ptr<arrow::Schema> schema_;
  mutable std::mutex mutex_;
  Source batches_;
  arrow::Status status_;
  std::atomic<bool> cancelled_ = false;
};

Reader::Reader(Source batches) : stream_(std::make_shared<Stream>(std::move(batches))) {}

std::shared_ptr<arrow::Schema> Reader::schema() const { return stream_->schema(); }

std::shared_ptr<arrow::RecordBatch> Reader::Next() {
  std::shared_ptr<arrow::RecordBatch> batch;
  ThrowIfFailed(stream_->ReadNext(&batch));
  return batch;
}

nb::capsule Reader::Export() const {
  auto stream = std::make_unique<ArrowArrayStream>();
  ThrowIfFailed(arrow::ExportRecordBatchReader(stream_, stream.get()));
  return {stream.release(), "arrow_array_stream", [](void* pointer) noexcept {
            const std::unique_ptr<ArrowArrayStream> owned(static_cast<ArrowArrayStream*>(pointer));
            ArrowArrayStreamRelease(owned.get());
          }};
}

void Reader::Cancel() { stream_->Cancel(); }

void CheckReadCancelled() {
  if (read_cancelled != nullptr && *read_cancelled) throw Error("The scan was cancelled.");
}

void Reader::RaiseFailure() const { ThrowIfFailed(stream_->status()); }

void BindStreams(nb::module_& module) {
  // An argument's caster cannot say why it failed.
  module.def("check_schema", [](nb::handle declared) {
    std::shared_ptr<arrow::Schema> schema;
    FromPyarrow(declared, schema);
  });

  using HeldSource = Held<arrow::RecordBatchReader>;
  nb::class_<HeldSource>(module, "Source")
      .def("__init__", [](HeldSource* self, nb::handle declared, nb::iterator batches) {
        std::shared_ptr<arrow::Schema> schema;
        FromPyarrow(declared, schema);
        new (self)
            HeldSource{std::make_shared<IteratorReader>(std::move(schema), std::move(batches))};
      });

  nb::class_<Reader>(module, "Reader")
      .def("schema", &Reader::schema)
      .def("next", &Reader::Next, WithoutGil())
      .def("export", &Reader::Export)
      .def("cancel", &Reader::Cancel)
      .def("raise_failure", &Reader::RaiseFailure, WithoutGil());
}

}  // namespace intarsia::python
