// Streams of batches, in both directions.
#pragma once

#include <memory>

#include "bindings.h"
#include "intarsia/options.h"

namespace intarsia::python {

// One of the library's streams, for Python to read.
class Reader {
 public:
  explicit Reader(Source batches);

  std::shared_ptr<arrow::Schema> schema() const;
  // Null at the end.
  std::shared_ptr<arrow::RecordBatch> Next();
  // As an ArrowArrayStream, which its consumer reads without the GIL.
  nb::capsule Export() const;
  // Makes reads fail, and one that another thread is in the middle of too.
  void Cancel();
  // Only an error's text passes through an exported stream. This throws the error itself, if any.
  void RaiseFailure() const;

 private:
  class Stream;
  std::shared_ptr<Stream> stream_;
};

// Throws if this thread is reading from a Reader that has been cancelled.
void CheckReadCancelled();

}  // namespace intarsia::python
