#include "maintain/rollback.h"

#include "base/settings.h"
#include "catalog/properties.h"
#include "commit/transaction.h"
#include "scan/time_travel.h"
#include "write/uniqueness.h"

namespace intarsia {
namespace {

// The schema stays, so the old files are read with columns that they may lack.
void CheckColumns(const Schema& then, const Schema& now) {
  for (const Field& field : now.fields()) {
    if (then.FindRoute(field.id) != nullptr || !field.initial_default.empty()) continue;
    if (field.required) {
      throw SchemaMismatchError(
          Cat("The required column '", field.name,
              "' was added or retyped after that snapshot, whose rows have no value for it. ",
              "Nothing was changed. Make it optional first."));
    }
    if (then.FindColumn(field.name) != nullptr) {
      Warn(Cat("The column '", field.name,
               "' was retyped or replaced after that snapshot, so it will read null. A scan of the "
               "snapshot has its old values."));
    }
  }
}

// Rows from before the table became a time series need not keep its rule.
void CheckKey(const TableState& base, const Snapshot& target) {
  if (!base.key() ||
      target.sequence_number > NumberProperty(base.metadata(), property::kKeyAdoptedAt, -1))
    return;
  MetadataUpdates updates;
  updates.SetRef(kMainBranch, {target.id});
  CheckAdoptedKey(base.With(updates));
}

}  // namespace

RollbackReport Rollback(TableHandle& table, const RollbackOptions& options) {
  if (options.snapshot_id.has_value() == options.version.has_value()) {
    throw InputError(
        "Give either a snapshot id or a version to roll back to. history() lists both.");
  }
  Transaction transaction(table);
  RollbackReport report;
  const uint64_t version = transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    const TableView view =
        ChooseView(base, {.version = options.version, .snapshot_id = options.snapshot_id});
    if (!view.snapshot)
      throw InputError(Cat("Version ", *options.version,
                           " has no snapshot to roll back to: no rows were written yet."));
    report = {base.version(), 0, base.metadata().current_snapshot_id(), view.snapshot->id};
    if (report.snapshot_before == report.snapshot_id) return std::nullopt;
    CheckColumns(*view.schema, base.schema());
    CheckKey(base, *view.snapshot);
    LiveFiles(base, view.snapshot);  // A snapshot whose manifests are lost must not become current.
    return Changes{.restored = view.snapshot};
  });
  report.committed_version = version;
  return report;
}

}  // namespace intarsia
