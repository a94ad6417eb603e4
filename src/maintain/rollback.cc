#include "maintain/rollback.h"

#include "base/settings.h"
#include "catalog/properties.h"
#include "catalog/retypes.h"
#include "commit/transaction.h"
#include "edit/uniqueness.h"
#include "rows/retype.h"
#include "scan/time_travel.h"

namespace intarsia {
namespace {

// The schema stays, so the old files are read with columns that they may lack.
std::vector<Retype> RetypesSince(const TableState& base, const TableView& view) {
  const Schema& then = *view.schema;
  std::vector<Retype> retypes;
  for (const Field& field : base.schema().fields()) {
    if (then.FindRoute(field.id) != nullptr || !field.initial_default.empty()) continue;
    if (const Field* from = RetypedFrom(base.metadata(), then, field)) {
      retypes.push_back({*from, field});
      continue;
    }
    if (field.required) {
      throw SchemaMismatchError(
          Cat("The required column '", field.name,
              "' was added after that snapshot, whose rows have no value for it. ",
              "Nothing was changed. Make it optional first."));
    }
    // Once its snapshot has expired, a retype by release 0.1 looks like a drop and an add.
    const Field* namesake = then.FindColumn(field.name);
    const auto release = view.snapshot->summary.find("engine-version");
    if (namesake != nullptr && namesake->type != field.type &&
        base.schema().FindRoute(namesake->id) == nullptr &&
        release != view.snapshot->summary.end() && release->second.starts_with("0.1.")) {
      throw SchemaMismatchError(Cat(
          "The column '", field.name, "' was retyped or replaced after that snapshot, and ",
          "would read null. Nothing was changed. To keep the old values, overwrite() the table ",
          "with a scan of the snapshot. To give them up, rename the column first."));
    }
  }
  return retypes;
}

// Rows from before the table became a time series need not keep its rule.
void CheckKey(const TableState& base, const Snapshot& target) {
  if (!base.key() ||
      target.sequence_number > NumberProperty(base.metadata(), property::kKeyAdoptedAt, -1))
    return;
  CheckAdoptedKey(base.WithCurrent(target));
}

}  // namespace

RollbackReport Rollback(TableHandle& table, const RollbackOptions& options) {
  if (options.snapshot_id.has_value() == options.version.has_value()) {
    throw InputError(Cat("Give either a snapshot id or a version to roll back to. ",
                         Call("history"), " lists both."));
  }
  Transaction transaction(table, "rollback");
  Runner runner(transaction);
  bool is_key_checked = false;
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
    const std::vector<Retype> retypes = RetypesSince(base, view);
    if (!is_key_checked) CheckKey(base, *view.snapshot);
    is_key_checked = base.key().has_value();
    LiveFiles(base, view.snapshot);  // A snapshot whose manifests are lost must not become current.
    if (retypes.empty()) return Changes{.restored = view.snapshot};
    return Changes{.operation = "overwrite",
                   .files = RetypeFiles(runner, base.WithCurrent(*view.snapshot),
                                        transaction.shared_base(), retypes),
                   .restored = view.snapshot};
  });
  report.committed_version = version;
  return report;
}

}  // namespace intarsia
