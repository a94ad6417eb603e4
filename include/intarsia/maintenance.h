// Upkeep on a background thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace intarsia {

// Runs Table::Maintain whenever the table has changed and then been idle, and no call of this
// process is working on it. A write of this process makes it drop its work at once. Copies are the
// same worker, which stops with the last of them.
class Maintenance {
 public:
  class Impl;
  explicit Maintenance(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  // Returns once the thread has ended. Work that is not yet committed is dropped.
  void Stop();
  // The rounds of upkeep that it has finished.
  int64_t rounds() const;
  // The latest 100 failures, oldest first. Each new one also goes to Config::on_warning, from the
  // worker's thread. It tries again later.
  std::vector<std::string> errors() const;

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace intarsia
