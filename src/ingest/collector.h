// The engine behind Writer: its buffer, and when that is flushed.
#pragma once

#include <unistd.h>

#include <deque>
#include <mutex>

#include "base/clock.h"
#include "ingest/flush.h"
#include "ingest/refusals.h"
#include "ingest/upkeep.h"

namespace intarsia {

// A flush runs on whichever thread asks for it: a caller's, or that of the timer.
class Collector {
 public:
  static std::shared_ptr<Collector> Start(std::shared_ptr<TableHandle> table,
                                          const WriterOptions& options);

  // These are as for Writer.
  void Write(const Source& source);
  void Write(std::vector<Row> rows);
  bool TryWrite(Row& row);
  uint64_t Flush();
  void Close();
  WriterStats stats() const;

  // Closes it for an owner that is going, and only warns of a failure.
  void Abandon() noexcept;

 private:
  Collector(std::shared_ptr<TableHandle> table, const WriterOptions& options);

  void RequireOpen() const;
  void Take(Parts parts, int64_t rows_before);
  Sifted Sift(const Parts& parts);
  void Buffer(Part part);
  bool IsFull() const { return held_bytes_ >= capacity_bytes_; }
  bool IsAtMaxRows(int64_t more) const;
  void WaitForRoom();
  std::unique_lock<std::timed_mutex> LockFlushing();
  uint64_t CommitAll();
  void CommitFirst();
  void FlushOrWarn();
  Parts Unflushed();

  // It moves only when its user asks for a flush, since their values may rest on its version.
  const std::shared_ptr<TableHandle> owner_;
  const std::shared_ptr<TableHandle> table_;
  const WriterOptions options_;
  const int64_t id_ = RandomPositiveLong();
  const int64_t capacity_bytes_;
  const pid_t process_ = getpid();
  Refusals refusals_;
  FailureWarnings warnings_;
  std::optional<WriterUpkeep> upkeep_;

  // Nothing under it calls back into the user's code, but for the storage.
  mutable std::mutex mutex_;
  IntakeRules rules_;
  Intake intake_;
  Parts open_;  // Not yet part of a flush.
  int64_t open_rows_ = 0;
  int64_t open_bytes_ = 0;
  WriterStats stats_;
  std::vector<std::unique_ptr<Timer>> timers_;
  std::atomic<int64_t> held_bytes_ = 0;
  std::atomic<bool> is_closed_ = false;
  std::atomic<int64_t> retry_at_ms_ = 0;

  std::timed_mutex flushing_;
  std::deque<PendingFlush> pending_;
  int64_t pending_bytes_ = 0;
  uint64_t version_ = 0;
};

}  // namespace intarsia
