#include "table/describe.h"

#include <algorithm>
#include <map>

#include "catalog/format_gate.h"
#include "catalog/kept_states.h"
#include "catalog/properties.h"
#include "edit/columns.h"
#include "iceberg/arrow_types.h"
#include "index/head.h"
#include "index/last_values.h"
#include "patch/patch_set.h"
#include "scan/diff.h"
#include "scan/plan.h"
#include "storage/paths.h"
#include "table/scan_impl.h"
#include "write/patcher.h"

namespace intarsia {
namespace {

// Other engines record no version in a snapshot: it is the first whose metadata file has it.
void FindVersions(const TableState& state, std::vector<SnapshotInfo>& history) {
  std::map<int64_t, SnapshotInfo*> wanted;
  for (SnapshotInfo& info : history) {
    if (!info.version) wanted[info.snapshot_id] = &info;
  }
  for (uint64_t version = state.version(); version > 0 && !wanted.empty(); --version) {
    std::optional<StoredTable> earlier;
    try {
      if (version > 1) earlier = state.catalog().LoadVersion(state.stored(), version - 1);
    } catch (const CorruptTableError&) {
      return;
    }
    if (version > 1 && !earlier) return;
    std::erase_if(wanted, [&](const auto& entry) {
      if (earlier && FindItem(earlier->metadata->snapshots, entry.first) != nullptr) return false;
      entry.second->version = version;
      return true;
    });
  }
}

}  // namespace

TableInfo DescribeTable(const TableStatePtr& state) {
  const TableMetadata& metadata = state->metadata();
  TableInfo info{BaseName(state->root()),  state->root(),
                 state->version(),         state->stored().metadata_location,
                 metadata.format_version,  metadata.Property(property::kFormatVersion),
                 ReaderFeatures(metadata), UserSchema(SupportedFields(state->schema().fields()))};
  if (state->key()) info.index = state->key()->spec;
  info.partition_by = state->awaits_schema() ? state->key()->pending_partition_by
                                             : ToTerms(state->default_spec(), state->schema());
  info.sort_by = ToTerms(metadata.DefaultSortOrder(), state->schema());
  info.snapshot_id = metadata.current_snapshot_id();
  info.snapshots = std::ranges::count_if(metadata.AllSnapshots(), std::not_fn(IsPatchSnapshot));
  info.rows = MakeScan(state, {.columns = std::vector<std::string>()}).Count();
  for (const DataFilePtr& file : LiveFiles(*state, state->current_snapshot())) {
    ++(file->content == Content::kData ? info.files : info.delete_files);
    info.size_bytes += file->content_size_bytes.value_or(file->size_bytes);
  }
  const auto pending = PatchesOf(*state, state->current_snapshot());
  for (const auto& [data_file, patches] : pending->by_data_file) {
    info.pending_patches += std::ssize(patches);
    for (const Patch& patch : patches) info.patch_file_bytes += patch.file->size_bytes;
  }
  if (!pending->empty()) info.note = kPendingPatchesNote;
  if (state->key()) info.indexes["last_values"] = ToString(LastValuesState(*state));
  info.indexes["head"] = ToString(HeadState(*state));
  return info;
}

std::vector<SnapshotInfo> DescribeHistory(const TableState& state) {
  std::vector<Snapshot> snapshots = state.metadata().AllSnapshots();
  std::erase_if(snapshots, IsPatchSnapshot);
  std::ranges::stable_sort(snapshots, {}, [](const Snapshot& s) {
    return std::pair(s.sequence_number, s.timestamp_ms);
  });
  std::vector<SnapshotInfo> history;
  for (Snapshot& snapshot : snapshots) {
    // A summary leaves out the counters that are zero.
    const auto counter = [&](const char* key) -> std::optional<int64_t> {
      if (!snapshot.summary.contains("total-records")) return snapshot.SummaryNumber(key);
      return snapshot.SummaryNumber(key).value_or(0);
    };
    history.push_back({snapshot.id, snapshot.parent_id, snapshot.SummaryNumber(summary::kVersion),
                       snapshot.timestamp_ms, snapshot.summary["operation"],
                       counter("added-records"), counter("deleted-records"),
                       counter("total-records")});
    for (const auto& [name, ref] : state.metadata().refs) {
      if (ref.snapshot_id == snapshot.id && name != kThinnedTag)
        history.back().refs.push_back(name);
    }
  }
  FindVersions(state, history);
  return history;
}

std::shared_ptr<arrow::RecordBatchReader> DescribeChanges(const TableStatePtr& state,
                                                          const ChangesOptions& options) {
  const uint64_t to_version = options.to_version.value_or(state->version());
  const TableView from = ViewOfVersion(*state, options.from_version);
  const TableView to = ViewOfVersion(*state, to_version);
  if (options.from_version > to_version) {
    throw InputError(Cat("from_version is ", options.from_version, ", which is after to_version, ",
                         to_version, "."));
  }
  Fields key =
      options.on || !state->KeyColumns().empty() ? MatchColumns(*state, options.on) : Fields();
  std::erase_if(key, [&](const Field& field) { return to.schema->FindRoute(field.id) == nullptr; });
  for (Field& field : key) field = *to.schema->FindRoute(field.id)->field;
  return Diff(state, from, to, key, PlanFiles(*state, from.snapshot),
              PlanFiles(*state, to.snapshot));
}

}  // namespace intarsia
