#include "base/entry.h"
#include "erase/erase.h"
#include "intarsia/table.h"
#include "maintain/disk_usage.h"
#include "maintain/expire.h"
#include "maintain/maintain.h"
#include "maintain/optimize.h"
#include "maintain/rollback.h"
#include "maintain/upgrade.h"
#include "maintain/vacuum.h"
#include "maintain/verify.h"
#include "maintain/worker.h"

namespace intarsia {

ExpireReport Table::ExpireSnapshots(const ExpireOptions& options) {
  return OnTable(root(), [&] { return intarsia::ExpireSnapshots(*handle_, options); });
}

EraseReport Table::Erase(const Filter& filter, bool dry_run) {
  return OnTable(root(), [&] { return intarsia::Erase(*handle_, filter, dry_run); });
}

DiskUsage Table::MeasureDiskUsage() const {
  return OnTable(root(), [&] { return DiskUsageOf(*handle_->state()); });
}

OptimizeReport Table::Optimize(Executor* executor) {
  return OnTable(root(), [&] { return intarsia::Optimize(*handle_, executor); });
}

VacuumReport Table::Vacuum(int64_t older_than_ms, bool apply) const {
  return OnTable(root(), [&] { return intarsia::Vacuum(*handle_->state(), older_than_ms, apply); });
}

MaintainReport Table::Maintain(const MaintainOptions& options) {
  return OnTable(root(), [&] { return intarsia::Maintain(*handle_, options); });
}

Maintenance Table::StartMaintenance(int64_t idle_ms, const MaintainOptions& options) {
  return OnTable(root(), [&] { return intarsia::StartMaintenance(handle_, idle_ms, options); });
}

VerifyReport Table::Verify(bool deep) const {
  return OnTable(root(), [&] { return intarsia::Verify(handle_->StateToRead(), deep); });
}

UpgradeReport Table::Upgrade(const UpgradeOptions& options) {
  return OnTable(root(), [&] { return intarsia::Upgrade(*handle_, options); });
}

RollbackReport Table::Rollback(const RollbackOptions& options) {
  return OnTable(root(), [&] { return intarsia::Rollback(*handle_, options); });
}

}  // namespace intarsia
