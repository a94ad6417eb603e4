// The library's reports as dicts, whose keys are the fields of the classes in intarsia.reports.
#pragma once

#include "bindings.h"
#include "intarsia/reports.h"
#include "intarsia/scan.h"

namespace intarsia::python {

nb::dict ToDict(const IndexSpec& index);
nb::dict ToDict(const AppendReport& report);
nb::dict ToDict(const UpdateReport& report);
nb::dict ToDict(const RetypeReport& report);
nb::dict ToDict(const ExpireReport& report);
nb::dict ToDict(const SnapshotInfo& snapshot);
nb::dict ToDict(const TableInfo& info);
nb::dict ToDict(const UpsertReport& report);
nb::dict ToDict(const FoldReport& report);
nb::dict ToDict(const OptimizeReport& report);
nb::dict ToDict(const UnusedFile& file);
nb::dict ToDict(const VacuumReport& report);
nb::dict ToDict(const MaintainReport& report);
nb::dict ToDict(const Problem& problem);
nb::dict ToDict(const VerifyReport& report);
nb::dict ToDict(const UpgradeReport& report);
nb::dict ToDict(const RollbackReport& report);
nb::dict ToDict(const ScanFile& file);

template <typename T>
concept Report = requires(const T& report) { ToDict(report); };

}  // namespace intarsia::python

namespace nanobind::detail {

template <intarsia::python::Report T>
struct type_caster<T> {
  NB_TYPE_CASTER(T, const_name("dict"))

  static handle from_cpp(const T& report, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    try {
      return intarsia::python::ToDict(report).release();
    } catch (const std::exception&) {
      return {};
    }
  }
};

}  // namespace nanobind::detail
