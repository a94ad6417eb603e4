#include "bindings.h"
#include "reports.h"

namespace intarsia::python {
namespace {

ExpireReport ExpireSnapshots(Table& table, std::optional<int64_t> older_than_ms,
                             std::optional<int64_t> keep_last, bool dry_run) {
  return table.ExpireSnapshots({older_than_ms, keep_last, dry_run});
}

OptimizeReport Optimize(Table& table, const std::optional<ExecutorRef>& executor) {
  return table.Optimize(ExecutorOf(executor));
}

void MakeMaintainOptions(MaintainOptions* self, bool retention, bool fold, bool optimize,
                         bool expiry, bool indexes, bool head) {
  new (self) MaintainOptions{retention, fold, optimize, expiry, indexes, head};
}

UpgradeReport Upgrade(Table& table, bool dry_run, bool compact, int64_t keep_snapshots_ms,
                      const std::optional<std::string>& index_column,
                      const std::optional<std::vector<std::string>>& entity_columns,
                      const std::optional<std::string>& granularity) {
  return table.Upgrade(
      {dry_run, compact, keep_snapshots_ms, index_column, entity_columns, granularity});
}

RollbackReport Rollback(Table& table, std::optional<int64_t> snapshot_id,
                        std::optional<uint64_t> version) {
  return table.Rollback({snapshot_id, version});
}

nb::list ErrorsOf(const Maintenance& worker) {
  nb::list errors;
  for (const std::string& message : worker.errors()) errors.append(LenientText(message));
  return errors;
}

}  // namespace

void BindUpkeep(nb::module_& module, nb::class_<Table>& table) {
  nb::class_<MaintainOptions>(module, "MaintainOptions").def("__init__", &MakeMaintainOptions);
  nb::class_<Maintenance>(module, "Maintenance")
      .def("stop", &Maintenance::Stop, WithoutGil())
      .def("rounds", &Maintenance::rounds)
      .def("errors", &ErrorsOf);
  table.def("expire_snapshots", &ExpireSnapshots, WithoutGil())
      .def("optimize", &Optimize, WithoutGil())
      .def("vacuum", &Table::Vacuum, WithoutGil())
      .def("maintain", &Table::Maintain, WithoutGil())
      .def("start_maintenance", &Table::StartMaintenance, WithoutGil())
      .def("verify", &Table::Verify, WithoutGil())
      .def("upgrade", &Upgrade, WithoutGil())
      .def("rollback", &Rollback, WithoutGil());
}

}  // namespace intarsia::python
