#include "ingest/collector.h"

#include "base/parallel.h"
#include "base/progress.h"
#include "base/settings.h"
#include "base/status.h"
#include "base/text.h"
#include "catalog/outcomes.h"
#include "commit/transaction.h"
#include "edit/columns.h"

namespace intarsia {
namespace {

constexpr int64_t kRetryPauseMs = 200;

void CheckWriterOptions(const TableState& state, const WriterOptions& options) {
  constexpr int64_t kYearMs = int64_t{365} * 24 * 3'600'000;
  if (options.flush_ms < 1 || options.flush_ms > kYearMs)
    throw InputError("flush must be between a millisecond and a year.");
  if (options.max_rows.value_or(1) < 1) throw InputError("max_rows must be at least 1.");
  if (options.duplicates != Duplicates::kError && !state.key() && RowKeyOf(state).empty()) {
    throw SchemaMismatchError(Cat("The table has no key, so no row repeats another. Leave ",
                                  Option("duplicates"), " out."));
  }
}

// Waiting does not cure these.
bool IsLasting(const Error& error) {
  return dynamic_cast<const UnsupportedError*>(&error) != nullptr ||
         dynamic_cast<const InputError*>(&error) != nullptr;
}

bool MayBeAboutOneRow(const Error& error) {
  return dynamic_cast<const SchemaMismatchError*>(&error) != nullptr ||
         dynamic_cast<const KeyMatchError*>(&error) != nullptr;
}

}  // namespace

Collector::Collector(std::shared_ptr<TableHandle> table, const WriterOptions& options)
    : owner_(std::move(table)),
      table_(std::make_shared<TableHandle>(owner_->state(), *owner_)),
      options_(options),
      capacity_bytes_(std::min<int64_t>(MemoryLimit() / 8, 128 << 20)),
      refusals_(options.on_error, table_->state()->root()),
      rules_{options.new_columns == NewColumns::kAdd, options.duplicates == Duplicates::kLast},
      // It refuses a table that cannot be written, before any row is taken.
      intake_(Transaction(*table_).shared_base(), rules_) {
  CheckWriterOptions(*intake_.target(), options);
  if (options.maintain) upkeep_.emplace(*table_);
}

std::shared_ptr<Collector> Collector::Start(std::shared_ptr<TableHandle> table,
                                            const WriterOptions& options) {
  std::shared_ptr<Collector> collector(new Collector(std::move(table), options));
  const auto every = [&](int64_t period_ms, void (*work)(Collector&)) {
    collector->timers_.push_back(CurrentClockAndRandom().Every(period_ms * 1000, [collector, work] {
      const Unattended unattended;
      try {
        work(*collector);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the rows are kept for the next call.
      }
    }));
  };
  every(options.flush_ms, [](Collector& self) {
    self.FlushOrWarn();
    self.refusals_.Deliver();
  });
  if (options.maintain) every(200, [](Collector& self) { self.upkeep_->RunIfDue(self.flushing_); });
  return collector;
}

void Collector::RequireOpen() const {
  if (getpid() != process_)
    throw InputError("The writer belongs to the parent process. Make another in this one.");
  if (is_closed_)
    throw InputError(Cat("The writer is closed. Make another with ", Call("writer"), "."));
}

bool Collector::IsAtMaxRows(int64_t more) const {
  return options_.max_rows && open_rows_ + more >= *options_.max_rows;
}

void Collector::Buffer(Part part) {
  // Single rows join those before them, and are converted together.
  if (!part.batch) part.converted = nullptr;
  const int64_t bytes = part.size_bytes();
  open_rows_ += part.size();
  open_bytes_ += bytes;
  held_bytes_ += bytes;
  if (part.batch || open_.empty() || open_.back().batch) {
    open_.push_back(std::move(part));
  } else {
    std::ranges::move(part.rows, std::back_inserter(open_.back().rows));
  }
}

bool Collector::TryWrite(Row& row) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || is_closed_ || IsFull() || IsAtMaxRows(1) || !refusals_.empty() ||
      getpid() != process_ || !intake_.PlainlyTakes(row))
    return false;
  Part part;
  part.rows.push_back(std::move(row));
  Buffer(std::move(part));
  ++stats_.rows_written;
  return true;
}

void Collector::Write(std::vector<Row> rows) {
  RequireOpen();
  if (!rows.empty()) Take({{.rows = std::move(rows)}}, 0);
  refusals_.DeliverOrThrow(" The rows of this call are buffered.");
}

void Collector::Write(const Source& source) {
  RequireOpen();
  constexpr std::string_view kFailed = "The source failed, and its last rows were not buffered";
  Parts parts;
  int64_t bytes = 0;
  int64_t taken = 0;
  int64_t read = 0;
  while (const BatchPtr batch = Unwrap<InputError>(source->Next(), kFailed)) {
    CheckInterrupt();
    Check<InputError>(batch->Validate(), kFailed);
    const int64_t row_bytes =
        1 + (SizeInBytes(batch->columns()) / std::max<int64_t>(1, batch->num_rows()));
    const int64_t slice_rows = std::max<int64_t>(1, capacity_bytes_ / 2 / row_bytes);
    for (int64_t begin = 0; begin < batch->num_rows(); begin += slice_rows) {
      if (!parts.empty()) bytes += parts.back().size_bytes();
      if (bytes >= capacity_bytes_ / 2) {
        Take(std::exchange(parts, {}), std::exchange(taken, read));
        bytes = 0;
      }
      parts.push_back({OwnCopyOf(*batch->Slice(begin, slice_rows)), {}, read});
      read += parts.back().size();
    }
  }
  if (!parts.empty()) Take(std::move(parts), taken);
  refusals_.DeliverOrThrow(" The rows of this call are buffered.");
}

// A row that does not fit the columns which we know may fit those that the table has by now.
Sifted Collector::Sift(const Parts& parts) {
  for (TableStatePtr newest;;) {
    std::unique_lock lock(mutex_);
    if (newest && !intake_.IsFor(*newest)) intake_ = Intake(newest, rules_);
    const bool names_first = intake_.target()->awaits_schema() && !rules_.adds_columns;
    if (names_first) rules_.first_names = NamesIn(parts);
    Intake intake = intake_;
    Sifted sifted;
    for (const Part& part : parts) intake.Sift(part, sifted);
    if (sifted.refused.empty() || (newest && options_.on_error)) intake_ = intake;
    if (sifted.refused.empty() || newest) return sifted;
    newest = intake_.base();
    lock.unlock();
    BestEffort([&] { newest = table_->state()->Newest(); });
  }
}

void Collector::Take(Parts parts, int64_t rows_before) {
  WaitForRoom();
  Sifted sifted = Sift(parts);
  std::unique_lock lock(mutex_);
  RequireOpen();
  const int64_t count = RowCountOf(parts);
  const bool takes_any = sifted.refused.empty() || options_.on_error;
  stats_.rows_written += count;
  stats_.rows_refused += count - (takes_any ? RowCountOf(sifted.good) : 0);
  if (!takes_any) {
    ThrowWithRows(sifted.refused[0].error, parts,
                  rows_before == 0
                      ? " No row of this call is buffered."
                      : Cat(" Only the first ", rows_before, " rows of the source are buffered."));
  }
  for (Part& part : sifted.good) Buffer(std::move(part));
  const bool is_due = IsAtMaxRows(0) && NowMs() >= retry_at_ms_;
  lock.unlock();
  refusals_.Add(std::move(sifted.refused));
  if (is_due) FlushOrWarn();
}

void Collector::WaitForRoom() {
  while (IsFull()) {
    try {
      CommitAll();
    } catch (const Error& error) {
      if (IsLasting(error)) throw;
      warnings_.Report(Cat("The writer's buffer is full, so it waits until a flush succeeds. ",
                           error.message()));
      CurrentClockAndRandom().Sleep(kRetryPauseMs * 1000);
      CheckInterrupt();
    }
    refusals_.Deliver();
  }
}

std::unique_lock<std::timed_mutex> Collector::LockFlushing() {
  std::unique_lock lock(flushing_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(50))) CheckInterrupt();
  return lock;
}

uint64_t Collector::CommitAll() {
  if (upkeep_) upkeep_->LetRoundEnd();
  const auto flushing = LockFlushing();
  {
    const std::scoped_lock lock(mutex_);
    if (!open_.empty() && (pending_.empty() || pending_.back().in_doubt_since))
      pending_.emplace_back();
    for (Part& part : std::exchange(open_, {})) pending_.back().parts.push_back(std::move(part));
    open_rows_ = 0;
    pending_bytes_ += std::exchange(open_bytes_, 0);
  }
  if (pending_.empty()) return std::max(version_, table_->state()->version());
  while (!pending_.empty()) CommitFirst();
  held_bytes_ -= std::exchange(pending_bytes_, 0);
  warnings_.Clear();
  return version_;
}

void Collector::CommitFirst() {
  std::unique_lock lock(mutex_);
  const IntakeRules rules = rules_;
  lock.unlock();
  FlushOutcome outcome;
  try {
    outcome = CommitFlush(*table_, id_, options_, rules, pending_.front());
  } catch (const Error& error) {
    if (!MayBeAboutOneRow(error)) throw;
    // A row that the checks have missed must not hold up the others for ever.
    const Parts parts = pending_.front().parts;
    if (const int64_t count = RowCountOf(parts); count > 1) {
      const RowIndices first_half = RowsExcept(count / 2);
      pending_.front() = {PickRows(parts, RowsExcept(count, first_half))};
      pending_.push_front({PickRows(parts, first_half)});
      return;
    }
    outcome = {.version = table_->state()->version(),
               .refused = {{parts, std::current_exception()}}};
  }
  pending_.pop_front();
  version_ = outcome.version;
  lock.lock();
  stats_.rows_committed += outcome.counts.rows_committed;
  stats_.rows_replaced += outcome.counts.rows_replaced;
  stats_.rows_dropped += outcome.counts.rows_dropped;
  for (const RefusedRows& refused : outcome.refused)
    stats_.rows_refused += RowCountOf(refused.parts);
  refusals_.Add(std::move(outcome.refused));
  const TableStatePtr state = table_->state();
  if (state->version() >= intake_.target()->version() && !intake_.IsFor(*state))
    intake_ = Intake(state, rules_);
}

void Collector::FlushOrWarn() {
  try {
    CommitAll();
  } catch (const Error& error) {
    retry_at_ms_ = NowMs() + kRetryPauseMs;
    warnings_.Report(Cat("A flush to ", table_->state()->root(),
                         " failed. Its rows stay buffered, and will be tried again. ",
                         error.message()));
  }
}

uint64_t Collector::Flush() {
  RequireOpen();
  const uint64_t version = CommitAll();
  owner_->Advance(table_->state());
  refusals_.Settle();
  refusals_.DeliverOrThrow();
  return version;
}

Parts Collector::Unflushed() {
  const auto flushing = LockFlushing();
  const std::scoped_lock lock(mutex_);
  Parts parts;
  for (const PendingFlush& flush : pending_)
    parts.insert(parts.end(), flush.parts.begin(), flush.parts.end());
  parts.insert(parts.end(), open_.begin(), open_.end());
  return parts;
}

void Collector::Close() {
  if (getpid() != process_) return;
  try {
    // Twice, since on_error or another thread may write during the first.
    CommitAll();
    refusals_.Settle();
    {
      const std::scoped_lock lock(mutex_);
      is_closed_ = true;
    }
    CommitAll();
  } catch (const Error&) {
    is_closed_ = false;
    const Parts parts = Unflushed();
    ThrowWithRows(std::current_exception(), parts,
                  Cat(" The writer stays open, with ", RowCountOf(parts),
                      " rows buffered, which the error holds."));
  }
  std::unique_lock lock(mutex_);
  auto timers = std::exchange(timers_, {});
  lock.unlock();
  if (upkeep_ && !timers.empty()) upkeep_->Finish(flushing_);
  timers.clear();
  owner_->Advance(table_->state());
  refusals_.Settle();
  refusals_.DeliverOrThrow();
}

void Collector::Abandon() noexcept {
  if (getpid() != process_) return;
  try {
    const Unattended unattended;
    Close();
  } catch (const Error& error) {
    warnings_.Report(Cat("A writer has ended with rows that are not stored. ", error.message()));
  } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell.
  }
  is_closed_ = true;
  timers_.clear();
}

WriterStats Collector::stats() const {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

}  // namespace intarsia
