#include "commit/heartbeat.h"

#include <unistd.h>

#include <atomic>

#include "catalog/outcomes.h"
#include "catalog/side_files.h"

namespace intarsia {

struct Heartbeat::File {
  std::shared_ptr<Storage> storage;
  std::string path;
  pid_t process = getpid();
  std::atomic<bool> is_written = false;
  std::atomic<bool> has_ended = false;

  void Write() {
    is_written = true;
    BestEffort([&] { storage->ReplaceUnsynced(path, RandomUuid()); });
    if (has_ended) Remove();
  }

  void Remove() const {
    BestEffort([&] { storage->Delete(path); });
  }
};

Heartbeat::Heartbeat(const TableState& state, const std::string& name, int64_t period_us,
                     int64_t max_beats)
    : file_(new File{state.catalog().storage(), SidePath(state, name)}),
      timer_(CurrentClockAndRandom().Every(period_us, [file = file_, max_beats]() mutable {
        if (max_beats-- > 0) file->Write();
      })) {}

Heartbeat::~Heartbeat() {
  timer_.reset();
  file_->has_ended = true;
  // In a forked child it is still the parent's.
  if (file_->is_written && getpid() == file_->process) file_->Remove();
}

void Heartbeat::BeatNow() const { file_->Write(); }

}  // namespace intarsia
