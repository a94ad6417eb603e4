// Handing a writer's refused rows back to its user.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "ingest/part.h"
#include "intarsia/options.h"

namespace intarsia {

// Any thread may use it.
class Refusals {
 public:
  Refusals(OnRefusal on_error, std::string table_root)
      : on_error_(std::move(on_error)), table_root_(std::move(table_root)) {}

  void Add(std::vector<RefusedRows> refused);
  bool empty() const { return !has_any_; }

  // Gives them to on_error, if there is one and no other thread is at it. Call it with no lock
  // held: on_error may use the writer.
  void Deliver();
  // The same, after waiting for that other thread.
  void Settle();

  // Delivers them, and throws one error for all that nobody has taken. `note` ends its message.
  void DeliverOrThrow(const std::string& note = "");

 private:
  const OnRefusal on_error_;
  const std::string table_root_;
  std::recursive_timed_mutex delivering_;
  std::mutex mutex_;
  std::deque<RefusedRows> undelivered_;
  std::vector<RefusedRows> untaken_;
  std::string callback_failure_;
  std::atomic<bool> has_any_ = false;
};

// Throws the error, as one that holds these rows.
[[noreturn]] void ThrowWithRows(const std::exception_ptr& error, const Parts& parts,
                                const std::string& note);

}  // namespace intarsia
