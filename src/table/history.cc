#include "table/history.h"

#include <algorithm>
#include <map>

#include "catalog/kept_states.h"
#include "catalog/properties.h"
#include "commit/summary.h"

namespace intarsia {
namespace {

std::optional<StoredTable> EarlierVersion(const TableState& state, uint64_t version) {
  try {
    return state.catalog().LoadVersion(state.stored(), version);
  } catch (const CorruptTableError&) {
    return std::nullopt;
  }
}

bool HasLogged(const TableMetadata& metadata, const SnapshotInfo& rollback) {
  const auto& log = metadata.snapshot_log;
  const auto is_it = [&](const MetadataItem& before, const MetadataItem& entry) {
    return entry.id == rollback.timestamp_ms &&
           entry.text.IntegerMember("snapshot-id") == rollback.snapshot_id &&
           before.text.IntegerMember("snapshot-id") == rollback.parent_id;
  };
  return std::ranges::adjacent_find(log, is_it) != log.end();
}

// A rollback or another engine's snapshot records no version: it is the first that shows it.
void FindVersions(const TableState& state, std::vector<SnapshotInfo>& history) {
  std::vector<SnapshotInfo*> wanted;
  for (SnapshotInfo& info : history) {
    if (!info.version) wanted.push_back(&info);
  }
  for (uint64_t version = state.version(); version > 0 && !wanted.empty(); --version) {
    const auto earlier = version > 1 ? EarlierVersion(state, version - 1) : std::nullopt;
    if (version > 1 && !earlier) return;
    std::erase_if(wanted, [&](SnapshotInfo* info) {
      if (earlier && (info->operation == "rollback"
                          ? HasLogged(*earlier->metadata, *info)
                          : FindItem(earlier->metadata->snapshots, info->snapshot_id) != nullptr))
        return false;
      info->version = version;
      return true;
    });
  }
}

SnapshotInfo InfoOn(Snapshot snapshot, const TableMetadata& metadata,
                    std::map<int, std::shared_ptr<const Schema>>& schemas) {
  // A summary leaves out the counters that are zero.
  const auto counter = [&](const char* key) -> std::optional<int64_t> {
    if (!snapshot.summary.contains("total-records")) return snapshot.SummaryNumber(key);
    return snapshot.SummaryNumber(key).value_or(0);
  };
  SnapshotInfo info{snapshot.id,
                    snapshot.parent_id,
                    snapshot.SummaryNumber(summary::kVersion),
                    snapshot.timestamp_ms,
                    snapshot.summary["operation"],
                    counter("added-records"),
                    counter("deleted-records"),
                    counter("total-records")};
  if (info.version == 0) info.version.reset();
  for (const auto& [name, ref] : metadata.refs) {
    if (ref.snapshot_id == snapshot.id && name != kThinnedTag) info.refs.push_back(name);
  }
  if (snapshot.summary.contains(summary::kCall)) info.call = snapshot.summary[summary::kCall];
  if (!snapshot.summary.contains(summary::kColumns) || !snapshot.schema_id) return info;
  auto& schema = schemas[*snapshot.schema_id];
  if (!schema) schema = metadata.FindSchema(*snapshot.schema_id);
  if (schema) info.columns = RecordedColumns(snapshot, *schema);
  return info;
}

// A rollback adds no snapshot, so only the log shows it. Each is filed under the newest sequence
// number that main had reached.
std::multimap<int64_t, SnapshotInfo> Rollbacks(const TableMetadata& metadata,
                                               const std::vector<Snapshot>& snapshots) {
  std::map<int64_t, const Snapshot*> by_id;
  for (const Snapshot& snapshot : snapshots) by_id[snapshot.id] = &snapshot;
  std::multimap<int64_t, SnapshotInfo> rollbacks;
  std::set<int64_t> seen;
  std::optional<int64_t> before;
  int64_t reached = 0;
  for (const MetadataItem& entry : metadata.snapshot_log) {
    const auto found = by_id.find(entry.text.IntegerMember("snapshot-id").value_or(0));
    if (found == by_id.end()) continue;
    const Snapshot& state = *found->second;
    const bool is_old = !seen.insert(state.id).second || state.sequence_number < reached ||
                        state.summary.contains(summary::kStandsFor);
    reached = std::max(reached, state.sequence_number);
    if (is_old && before && before != state.id) {
      rollbacks.emplace(reached, SnapshotInfo{.snapshot_id = state.id,
                                              .parent_id = before,
                                              .timestamp_ms = entry.id,
                                              .operation = "rollback",
                                              .total_rows = state.SummaryNumber("total-records"),
                                              .call = "rollback"});
    }
    before = state.id;
  }
  return rollbacks;
}

}  // namespace

std::vector<SnapshotInfo> DescribeHistory(const TableState& state) {
  std::vector<Snapshot> snapshots = state.metadata().AllSnapshots();
  std::erase_if(snapshots, IsPatchSnapshot);
  std::ranges::stable_sort(snapshots, {}, [](const Snapshot& s) {
    return std::pair(s.sequence_number, s.timestamp_ms);
  });
  auto rollbacks = Rollbacks(state.metadata(), snapshots);
  std::vector<SnapshotInfo> history;
  const auto add_rollbacks_below = [&](int64_t sequence_number) {
    while (!rollbacks.empty() && rollbacks.begin()->first < sequence_number)
      history.push_back(std::move(rollbacks.extract(rollbacks.begin()).mapped()));
  };
  std::map<int, std::shared_ptr<const Schema>> schemas;
  for (Snapshot& snapshot : snapshots) {
    add_rollbacks_below(snapshot.sequence_number);
    history.push_back(InfoOn(std::move(snapshot), state.metadata(), schemas));
  }
  add_rollbacks_below(INT64_MAX);
  FindVersions(state, history);
  return history;
}

}  // namespace intarsia
