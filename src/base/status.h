// Turns Arrow's statuses into exceptions at the call.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <string_view>
#include <utility>

#include "intarsia/errors.h"

namespace intarsia {

// Throws our own exception if the status carries one, else an E that begins with `context`.
template <typename E = Error>
void Check(const arrow::Status& status, std::string_view context = "Arrow failed") {
  if (status.ok()) return;
  RethrowCause(status);
  throw E(std::string(context) + ": " + status.message());
}

template <typename E = Error, typename T>
T Unwrap(arrow::Result<T> result, std::string_view context = "Arrow failed") {
  Check<E>(result.status(), context);
  return std::move(result).ValueUnsafe();
}

// Runs `body` for a caller that takes a status and no exception.
template <typename Body>
arrow::Status CatchAsStatus(Body&& body) {
  try {
    body();
    return arrow::Status::OK();
  } catch (...) {
    return ToStatus(std::current_exception());
  }
}

// Registers Arrow's compute functions. Every entry point that can reach one calls this first.
void InitializeArrow();

}  // namespace intarsia
