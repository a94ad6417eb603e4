#include "maintain/maintain.h"

#include <arrow/compute/api.h>
#include "base/clock.h"
#include "base/status.h"
#include "catalog/activity.h"
#include "catalog/properties.h"
#include "commit/overtaking.h"
#include "commit/routine.h"
#include "edit/row_age.h"
#include "index/head.h"
#include "index/last_values.h"
#include "maintain/expire.h"
#include "maintain/fold.h"
#include "maintain/optimize.h"
#include "maintain/reachable_files.h"
#include "rows/delete.h"
#include "rows/derive.h"
#include "windows/evaluator.h"

namespace intarsia {
namespace {

int64_t ApplyRetention(TableHandle& table) {
  const TableStatePtr state = table.state();
  const auto cutoff = RetentionCutoff(*state);
  if (!cutoff) return 0;
  namespace cp = arrow::compute;
  const Field& index = state->key()->index();
  const auto oldest_kept = Unwrap(ArrayFromValues({*cutoff}, index.type)->GetScalar(0));
  return DeleteWhere(table, cp::less(cp::field_ref(index.name), cp::literal(oldest_kept)),
                     DeleteMode::kCopyOnWrite, cutoff);
}

std::optional<Message> ReasonNotToExpire(const TableState& state) {
  if (KeepSnapshotsUntil(state.metadata())) {
    return Cat("Snapshots are kept until ",
               *state.metadata().Property(property::kKeepSnapshotsUntil),
               ", so that the upgrade can be rolled back.");
  }
  try {
    CheckMayDeleteFiles(state);
    return std::nullopt;
  } catch (const UnsupportedError& refusal) {
    return refusal.message();
  }
}

}  // namespace

MaintainReport Maintain(TableHandle& table, const MaintainOptions& options, bool is_in_background) {
  const Busy busy(*table.state(), Busy::As::kWriter);
  // The steps work on a handle of their own, so that a failure before any commit moves nothing.
  TableHandle newest(table.state()->Newest(), table);
  MaintainReport report{newest.state()->version()};
  const auto step = [&](const char* name, bool wanted, const auto& work) {
    const uint64_t before = newest.state()->version();
    if (wanted && work()) report.steps.emplace_back(name);
    if (newest.state()->version() == before) return;
    is_in_background ? table.AdvanceUnasked(newest.state()) : table.Advance(newest.state());
  };
  const auto has_committed = [](const auto& done) {
    return done.committed_version > done.starting_version;
  };

  // Before retention, which may delete a row that another engine has changed.
  step("derive", options.derive, [&] {
    try {
      report.derive = RepairStale(newest);
    } catch (const RowFailure& failure) {
      report.note = failure.message();  // One bad row must not stop the table's upkeep.
    }
    return report.derive && has_committed(*report.derive);
  });
  step("retention", options.retention,
       [&] { return (report.rows_deleted = ApplyRetention(newest)) > 0; });
  step("fold", options.fold, [&] { return has_committed(*(report.fold = Fold(newest))); });
  step("optimize", options.optimize, [&] {
    const bool is_live = is_in_background && HasFlushes(newest.state()->metadata());
    report.optimize =
        OptimizeAsUpkeep(newest, is_live ? NewestFiles::kKeepSmall : NewestFiles::kMerge);
    return has_committed(*report.optimize);
  });
  // Before expiry, which may take the snapshot that the index can be brought forward from.
  step("indexes", options.indexes, [&] { return OnNewest(*newest.state(), UpdateLastValues); });
  step("expiry", options.expiry, [&] {
    const auto reason = ReasonNotToExpire(*newest.state());
    if (reason) report.note = report.note ? Cat(*report.note, " ", *reason) : *reason;
    if (reason && !newest.state()->is_moved()) PruneMetadata(*newest.state());
    return !reason && has_committed(*(report.expiry = ExpireSnapshots(newest, {})));
  });
  step("head", options.head, [&] {
    return OnNewest(*newest.state(), [](const TableStatePtr& state) { return UpdateHead(*state); });
  });
  report.committed_version = newest.state()->version();
  return report;
}

Backlog::Backlog(const TableMetadata& metadata) {
  const std::string mark = Cat('"', summary::kRoutine, R"(":")", kUpkeep);
  for (const MetadataItem& snapshot : metadata.snapshots) {
    if (snapshot.text.view().find(mark) != std::string_view::npos)
      cleared_at_ =
          std::max(cleared_at_, snapshot.text.IntegerMember("sequence-number").value_or(0));
  }
}

}  // namespace intarsia
