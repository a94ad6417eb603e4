#include "base/status.h"

#include <arrow/compute/initialize.h>

#include <cstring>

namespace intarsia {
namespace {

constexpr const char* kCauseTypeId = "intarsia::Cause";

class Cause : public arrow::StatusDetail {
 public:
  explicit Cause(std::exception_ptr error) { error_ = std::move(error); }
  const char* type_id() const override { return kCauseTypeId; }
  std::string ToString() const override { return "raised by Intarsia"; }
  [[noreturn]] void Rethrow() const { std::rethrow_exception(error_); }

 private:
  std::exception_ptr error_;
};

}  // namespace

arrow::Status ToStatus(const std::exception_ptr& error) {
  std::string message;
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    message = cause.what();
  } catch (...) {
    message = "The call was interrupted";
  }
  return {arrow::StatusCode::IOError, std::move(message), std::make_shared<Cause>(error)};
}

void RethrowCause(const arrow::Status& status) {
  const auto& detail = status.detail();
  if (detail && std::strcmp(detail->type_id(), kCauseTypeId) == 0) {
    static_cast<const Cause&>(*detail).Rethrow();
  }
}

void InitializeArrow() {
  static const arrow::Status kStatus = arrow::compute::Initialize();
  Check(kStatus);
}

}  // namespace intarsia
