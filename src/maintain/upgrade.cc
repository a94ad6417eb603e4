#include "maintain/upgrade.h"

#include <algorithm>
#include "base/clock.h"
#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "commit/overtaking.h"
#include "commit/transaction.h"
#include "edit/uniqueness.h"
#include "index/head.h"
#include "index/last_values.h"
#include "maintain/optimize.h"
#include "schema/create.h"

namespace intarsia {
namespace {

// The index to adopt, unless the table has that very one.
std::optional<IndexSpec> WantedIndex(const TableState& state, const UpgradeOptions& options) {
  if (!options.index_column) {
    if (options.entity_columns || options.index_granularity || options.sequence_column)
      throw InputError(
          "entity_columns, index_granularity and sequence_column need an index_column.");
    return std::nullopt;
  }
  const IndexSpec wanted{*options.index_column,
                         "",
                         options.index_granularity,
                         options.entity_columns.value_or(std::vector<std::string>()),
                         std::nullopt,
                         options.sequence_column};
  if (!state.key()) return wanted;
  const IndexSpec& own = state.key()->spec;
  if (own.index_column == wanted.index_column &&
      (!options.sequence_column || own.sequence_column == wanted.sequence_column) &&
      (!options.entity_columns || own.entity_columns == wanted.entity_columns) &&
      (!options.index_granularity || own.index_granularity == wanted.index_granularity)) {
    return std::nullopt;
  }
  throw InputError(Cat("The table already has another index, on '", own.index_column,
                       "', and an index cannot be changed."));
}

// The steps that change metadata. They are one commit, so a refusal of one leaves nothing behind.
MetadataUpdates PlanMetadata(const TableState& base, const UpgradeOptions& options,
                             FileVersions& checked, UpgradeReport& report) {
  const TableMetadata& metadata = base.metadata();
  MetadataUpdates updates;
  if (metadata.format_version < 2) {
    updates.UpgradeFormat(2);
    report.steps.emplace_back("iceberg-format");
  }
  if (IsOlderFormat(metadata.Property(property::kFormatVersion))) {
    updates.SetProperty(property::kFormatVersion, kTableFormat);
    report.steps.emplace_back("format");
  }
  if (base.stored().other_catalog) {
    updates.SetProperty(property::kOtherCatalog, std::nullopt);
    report.steps.emplace_back("adopt-catalog");
  }
  if (const auto index = WantedIndex(base, options)) {
    AdoptIndex(base, *index, updates);
    updates.SetProperty(property::kKeyAdoptedAt, std::to_string(metadata.last_sequence_number));
    checked = CheckAdoptedKey(base.With(updates), checked);
    report.steps.emplace_back("adopt-index");
  }
  report.keep_snapshots_until_ms = KeepSnapshotsUntil(metadata);
  if (updates.empty()) return updates;
  const int64_t until_ms =
      std::max(NowMs() + options.keep_snapshots_ms, report.keep_snapshots_until_ms.value_or(0));
  report.keep_snapshots_until_ms = until_ms;
  updates.SetProperty(property::kKeepSnapshotsUntil,
                      FormatTimestamp(Int128{until_ms} * 1'000'000) + "Z");
  return updates;
}

}  // namespace

UpgradeReport Upgrade(TableHandle& table, const UpgradeOptions& options) {
  constexpr int64_t kCenturyMs = 36'500 * kSecondsPerDay * 1000;
  if (options.keep_snapshots_ms < 0 || options.keep_snapshots_ms > kCenturyMs)
    throw InputError("keep_snapshots must be between 0 and 100 years.");
  Transaction transaction(table, {.allow_format_1 = true, .adopts = true});
  UpgradeReport report;
  TableStatePtr upgraded;
  FileVersions checked;
  transaction.Commit([&]() -> std::optional<Changes> {
    const TableState& base = transaction.base();
    report = {.dry_run = options.dry_run,
              .version_before = base.version(),
              .snapshot_before = base.metadata().current_snapshot_id()};
    // After a change of schema, the key's names may mean other columns.
    if (upgraded && upgraded->schema().fields() != base.schema().fields()) checked.clear();
    const MetadataUpdates updates = PlanMetadata(base, options, checked, report);
    upgraded = base.With(updates);
    return updates.empty() || options.dry_run ? std::nullopt : std::optional(Changes{updates});
  });

  // On a table that was current, merging files and following its commits are the work of upkeep.
  const bool was_current = report.steps.empty();
  const auto needs = [&](IndexState index) {
    return !was_current || (report.snapshot_before && index < IndexState::kStale);
  };
  const bool optimizes = !was_current && options.compact && NeedsOptimizing(*upgraded);
  const bool has_rows =
      report.snapshot_before && upgraded->current_snapshot()->SummaryNumber("total-records") != 0;
  const bool indexes = upgraded->key() && has_rows && needs(LastValuesState(*upgraded));
  if (indexes) report.steps.emplace_back("last-values");
  if (optimizes) report.steps.emplace_back("optimize");
  if (needs(HeadState(*upgraded))) report.steps.emplace_back("head");

  report.committed_version = report.version_before;
  if (options.dry_run || report.steps.empty()) return report;
  if (optimizes) Optimize(table);
  // Last, since a merge would outdate them.
  OnNewest(*table.state(), [](const TableStatePtr& newest) {
    UpdateLastValues(newest);
    UpdateHead(*newest);
  });
  if (!was_current) report.committed_version = table.state()->version();
  return report;
}

}  // namespace intarsia
