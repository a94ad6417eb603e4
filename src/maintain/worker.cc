#include "maintain/worker.h"

#include <unistd.h>
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <thread>
#include "base/progress.h"
#include "base/settings.h"
#include "catalog/activity.h"
#include "catalog/properties.h"
#include "maintain/maintain.h"

namespace intarsia {
namespace {

using Clock = std::chrono::steady_clock;

// Unwinds a round of upkeep. It is no std::exception, so that no step takes it for a failure.
struct GiveWay {};

}  // namespace

class Maintenance::Impl {
 public:
  Impl(std::shared_ptr<TableHandle> table, int64_t idle_ms, const MaintainOptions& options)
      : table_(std::move(table)),
        idle_(idle_ms),
        options_(options),
        activity_(Activity::Of(*table_->state())),
        thread_(std::make_unique<std::thread>([this] { Run(); })) {}
  ~Impl() { Stop(); }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  void Stop() {
    // A forked child has no such thread, and its copy of the locks may be held.
    if (getpid() != process_) {
      static_cast<void>(thread_.release());
      static_cast<void>(wake_.release());
      return;
    }
    const std::scoped_lock stopping(stop_mutex_);
    {
      const std::scoped_lock lock(mutex_);
      stops_ = true;
    }
    wake_->notify_all();
    if (thread_->joinable() && thread_->get_id() != std::this_thread::get_id()) thread_->join();
  }

  int64_t rounds() const { return rounds_; }

  std::vector<std::string> errors() const {
    const std::scoped_lock lock(mutex_);
    return errors_;
  }

 private:
  void Run() {
    const Unattended unattended([this] {
      if (stops_ || Rivals() > 0) throw GiveWay();
    });
    const auto pause = std::clamp<std::chrono::milliseconds>(
        idle_ / 4, std::chrono::milliseconds(5), std::chrono::seconds(5));
    for (std::unique_lock lock(mutex_);
         !wake_->wait_for(lock, pause, [this] { return stops_.load(); }); lock.lock()) {
      lock.unlock();
      try {
        Look();
      } catch (const GiveWay&) {
        quiet_since_ = Clock::now();
      } catch (const Error& error) {
        Report(error.message());
      } catch (const std::exception& error) {
        Report(error.what());
      }
    }
  }

  // The calls of this process that it gives way to. A table that is never idle needs upkeep too.
  int Rivals() const { return has_piled_up_ ? activity_->strict_writers : activity_->writers; }

  void Look() {
    if (Clock::now() < retry_at_) return;
    newest_ = (newest_ ? newest_ : table_->state())->Newest();
    const std::pair seen(newest_->version(), activity_->writes_ended.load());
    const auto now = Clock::now();
    if (std::exchange(seen_, seen) != seen || activity_->writers > 0) quiet_since_ = now;
    has_piled_up_ = backlog_.HasPiledUp(newest_->metadata());
    if (Rivals() > 0 || (!has_piled_up_ && (now - quiet_since_ < idle_ || activity_->readers > 0)))
      return;

    // Age alone makes rows and snapshots due; but retention rewrites a file each time that it runs.
    const bool is_hourly = now >= hourly_at_;
    if (maintained_ == seen.first && !is_hourly) return;
    MaintainOptions options = options_;
    options.retention = options.retention && is_hourly;
    // Only where flushes are thinned does a snapshot's expiry spare its readers.
    const bool spares_reader =
        options.expiry && activity_->readers > 0 && !ThinsHistory(newest_->metadata());
    if (spares_reader) options.expiry = false;
    const MaintainReport report = Maintain(*table_, options, /*is_in_background=*/true);
    backlog_.Clear(newest_->metadata());
    // A commit of another process in between is looked at in the next round.
    const auto own_commits = std::ranges::count_if(
        report.steps, [](const std::string& step) { return step != "indexes" && step != "head"; });
    maintained_ = spares_reader ? 0 : report.starting_version + own_commits;
    if (is_hourly) hourly_at_ = now + std::chrono::hours(1);
    failures_ = 0;
    ++rounds_;
  }

  void Report(const Message& message) {
    retry_at_ = Clock::now() + std::min<std::chrono::milliseconds>(
                                   std::max(idle_, std::chrono::milliseconds(100)) *
                                       (1 << std::min(failures_++, 10)),
                                   std::chrono::hours(1));
    std::unique_lock lock(mutex_);
    const bool is_new = errors_.empty() || errors_.back() != message;
    if (errors_.size() == 100) errors_.erase(errors_.begin());
    errors_.push_back(message);
    lock.unlock();
    try {
      if (is_new)
        Warn(Cat("The upkeep of ", table_->state()->root(), " failed, and will be tried again. ",
                 message));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is in the list.
    }
  }

  const std::shared_ptr<TableHandle> table_;
  const std::chrono::milliseconds idle_;
  const MaintainOptions options_;
  const std::shared_ptr<Activity> activity_;
  const pid_t process_ = getpid();

  // The thread's own.
  TableStatePtr newest_;
  std::pair<uint64_t, int64_t> seen_;
  uint64_t maintained_ = 0;
  Backlog backlog_{table_->state()->metadata()};
  bool has_piled_up_ = false;
  Clock::time_point quiet_since_;
  Clock::time_point hourly_at_;
  Clock::time_point retry_at_;
  int failures_ = 0;

  mutable std::mutex mutex_;
  std::mutex stop_mutex_;
  std::unique_ptr<std::condition_variable> wake_ = std::make_unique<std::condition_variable>();
  std::atomic<bool> stops_ = false;
  std::atomic<int64_t> rounds_ = 0;
  std::vector<std::string> errors_;
  std::unique_ptr<std::thread> thread_;  // Last, since it starts at once.
};

void Maintenance::Stop() { impl_->Stop(); }
int64_t Maintenance::rounds() const { return impl_->rounds(); }
std::vector<std::string> Maintenance::errors() const { return impl_->errors(); }

Maintenance StartMaintenance(std::shared_ptr<TableHandle> table, int64_t idle_ms,
                             const MaintainOptions& options) {
  constexpr int64_t kYearMs = 365 * kSecondsPerDay * 1000;
  if (idle_ms < 0 || idle_ms > kYearMs) throw InputError("idle must be between 0 and a year.");
  return Maintenance(std::make_shared<Maintenance::Impl>(std::move(table), idle_ms, options));
}

}  // namespace intarsia
