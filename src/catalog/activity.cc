#include "catalog/activity.h"

#include <map>
#include <mutex>
#include "base/fork_safe.h"
#include "base/progress.h"

namespace intarsia {

std::shared_ptr<Activity> Activity::Of(const TableState& state) {
  // Never destroyed, since workers may outlive static destructors.
  static auto* const kByUuid = new std::map<std::string, std::weak_ptr<Activity>>;
  const std::scoped_lock lock(ForkSafeMutex());
  std::erase_if(*kByUuid, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Activity>& slot = (*kByUuid)[state.metadata().uuid];
  auto activity = slot.lock();
  if (!activity) slot = activity = std::make_shared<Activity>();
  return activity;
}

Busy::Busy(const TableState& state, As role)
    : activity_(Unattended::IsActive() ? nullptr : Activity::Of(state)), role_(role) {
  if (!activity_) return;
  ++(role_ == As::kReader ? activity_->readers : activity_->writers);
  if (role_ == As::kStrictWriter) ++activity_->strict_writers;
}

Busy::~Busy() {
  if (!activity_) return;
  if (role_ != As::kReader) ++activity_->writes_ended;
  if (role_ == As::kStrictWriter) --activity_->strict_writers;
  --(role_ == As::kReader ? activity_->readers : activity_->writers);
}

}  // namespace intarsia
