// Writing rows as they arrive.
#pragma once

#include <memory>
#include <vector>

#include "intarsia/given_rows.h"
#include "intarsia/options.h"
#include "intarsia/reports.h"

namespace intarsia {

// Buffers rows, and commits them together. They are durable once they are flushed, and no sooner.
// If the storage fails they stay buffered, are tried again, and never land twice.
//
// A refused row goes to WriterOptions::on_error. Without that, the next call throws an error that
// holds it, after doing its own work. Threads may share a writer. Copies are the same writer, which
// is closed with the last of them.
class Writer {
 public:
  struct Impl;
  explicit Writer(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  // These check the rows' types, and wait if the buffer is full. With no on_error, a row that does
  // not fit is an error at once, and no row of the call is buffered.
  void Write(const Source& source);
  void Write(std::vector<Row> rows);

  // Takes the row only if that involves no waiting, no request and no error.
  bool TryWrite(Row& row);

  // Commits all that is buffered, and returns the table's version.
  uint64_t Flush();

  // Flushes and ends. If the flush fails, the writer stays open, and the error holds its rows.
  void Close();

  WriterStats stats() const;

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace intarsia
