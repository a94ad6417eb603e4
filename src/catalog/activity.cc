#include "catalog/activity.h"

#include <pthread.h>
#include <map>
#include <mutex>
#include "base/progress.h"

namespace intarsia {

std::shared_ptr<Activity> Activity::Of(const TableState& state) {
  // Never destroyed, since workers may outlive static destructors; and never forked while locked.
  struct Registry {
    std::mutex mutex;
    std::map<std::string, std::weak_ptr<Activity>> by_uuid;
  };
  static Registry* const kRegistry = [] {
    const auto unlock = [] { kRegistry->mutex.unlock(); };
    auto* registry = new Registry;
    pthread_atfork([] { kRegistry->mutex.lock(); }, unlock, unlock);
    return registry;
  }();

  const std::scoped_lock lock(kRegistry->mutex);
  std::erase_if(kRegistry->by_uuid, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Activity>& slot = kRegistry->by_uuid[state.metadata().uuid];
  auto activity = slot.lock();
  if (!activity) slot = activity = std::make_shared<Activity>();
  return activity;
}

Busy::Busy(const TableState& state, As role)
    : activity_(Unattended::IsActive() ? nullptr : Activity::Of(state)), role_(role) {
  if (activity_) ++(role_ == As::kWriter ? activity_->writers : activity_->readers);
}

Busy::~Busy() {
  if (!activity_) return;
  if (role_ == As::kWriter) ++activity_->writes_ended;
  --(role_ == As::kWriter ? activity_->writers : activity_->readers);
}

}  // namespace intarsia
