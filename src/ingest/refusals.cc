#include "ingest/refusals.h"

#include "base/parallel.h"
#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {

void Refusals::Add(std::vector<RefusedRows> refused) {
  if (refused.empty()) return;
  const std::scoped_lock lock(mutex_);
  for (RefusedRows& rows : refused)
    on_error_ ? undelivered_.push_back(std::move(rows)) : untaken_.push_back(std::move(rows));
  has_any_ = true;
}

void Refusals::Deliver() {
  if (!has_any_) return;
  // on_error may be waiting for a lock that our caller holds.
  const std::unique_lock delivering(delivering_, std::try_to_lock);
  if (!delivering) return;
  std::unique_lock lock(mutex_);
  while (!undelivered_.empty()) {
    RefusedRows refused = std::move(undelivered_.front());
    undelivered_.pop_front();
    lock.unlock();
    const auto keep = [&](const char* failure) {
      lock.lock();
      untaken_.push_back(std::move(refused));
      callback_failure_ = Cat(" They were given to on_error, which failed with ", failure);
      has_any_ = true;
    };
    try {
      try {
        std::rethrow_exception(refused.error);
      } catch (Error& error) {
        error.set_table_root(table_root_);
        on_error_(AsGiven(refused.parts), error);
      }
      lock.lock();
    } catch (const std::exception& failure) {
      keep(failure.what());
    } catch (...) {
      keep("an interruption.");
      throw;
    }
  }
  has_any_ = !untaken_.empty();
}

void Refusals::Settle() {
  std::unique_lock delivering(delivering_, std::defer_lock);
  while (!delivering.try_lock_for(std::chrono::milliseconds(50))) CheckInterrupt();
  Deliver();
}

void Refusals::DeliverOrThrow(const std::string& note) {
  Deliver();
  std::unique_lock lock(mutex_);
  if (untaken_.empty()) return;
  const std::vector<RefusedRows> refused = std::exchange(untaken_, {});
  const std::string failure = std::exchange(callback_failure_, "");
  has_any_ = !undelivered_.empty();
  lock.unlock();
  Parts parts;
  for (const RefusedRows& rows : refused)
    parts.insert(parts.end(), rows.parts.begin(), rows.parts.end());
  const int64_t count = RowCountOf(parts);
  ThrowWithRows(
      refused[0].error, parts,
      Cat(" The error holds the ", count == 1 ? "row that was" : Cat(count, " rows that were"),
          " refused", refused.size() > 1 ? ", for this or other reasons." : ".", failure, note));
}

void ThrowWithRows(const std::exception_ptr& error, const Parts& parts, const std::string& note) {
  try {
    std::rethrow_exception(error);
  } catch (Error& cause) {
    cause.set_rows(AsGiven(parts), note);
    throw;
  }
}

}  // namespace intarsia
