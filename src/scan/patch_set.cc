#include "scan/patch_set.h"

#include <algorithm>
#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "scan/patch_file.h"
#include "scan/rematch.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

bool IsOurs(const Snapshot& snapshot) { return snapshot.summary.contains(summary::kVersion); }

std::optional<Snapshot> NamedBy(const TableMetadata& metadata, const Snapshot& ours) {
  if (!ours.summary.contains(summary::kPatchSnapshot)) return std::nullopt;
  auto named = metadata.FindSnapshot(ours.SummaryNumber(summary::kPatchSnapshot));
  if (named && HoldsPatches(*named)) return named;
  throw CorruptTableError(
      Cat("The snapshot ", ours.id, " has pending patches, but their snapshot ",
          ours.summary.at(summary::kPatchSnapshot), " on the branch ", kPatchBranch,
          " is gone. Restore ", metadata.file,
          " from an earlier version, or rollback() to a snapshot from before the patches."),
      metadata.file);
}

void AddStoredPatches(const TableState& state, PatchSet& set) {
  for (DataFilePtr& file : LiveFiles(state, set.snapshot)) {
    const auto data_file = PatchedFile(*file);
    if (!data_file) {
      throw CorruptTableError(
          Cat("The file ", file->path, " is on the branch ", kPatchBranch,
              ", but names no data file. Only Intarsia may write to that branch."),
          file->path);
    }
    // Iceberg has no rule that makes a rewritten manifest keep this for a data file.
    if (file->equality_ids.empty()) {
      auto completed = std::make_shared<DataFile>(*file);
      completed->equality_ids = PatchFile(state, {file}).equality_ids();
      file = completed;
    }
    set.by_data_file[NormalizePath(*data_file)].push_back({file});
  }
}

void Finish(PatchSet& set) {
  for (auto& [path, patches] : set.by_data_file) {
    std::ranges::sort(patches, {}, [](const Patch& patch) {
      return std::tie(patch.file->sequence_number, patch.file->path);
    });
    for (const Patch& patch : patches) {
      set.equality_ids.insert(patch.file->equality_ids.begin(), patch.file->equality_ids.end());
      for (const ColumnMetrics& column : patch.file->metrics) {
        if (patch.Assigns(column.field_id)) set.assigned_ids.insert(column.field_id);
      }
    }
  }
}

}  // namespace

bool HoldsPatches(const Snapshot& snapshot) {
  return snapshot.summary.contains(summary::kHoldsPatches);
}

bool HasPatches(const std::optional<Snapshot>& patches) {
  return patches && patches->SummaryNumber("total-data-files") != 0;
}

std::optional<Snapshot> PatchSnapshotOf(const TableMetadata& metadata, const Snapshot& state) {
  if (IsOurs(state)) return NamedBy(metadata, state);
  if (!HasReaderFeature(metadata, kPatchesFeature) && !metadata.refs.contains(kPatchBranch))
    return std::nullopt;

  auto ancestor = metadata.FindSnapshot(state.parent_id);
  for (size_t depth = 0; ancestor && depth < metadata.snapshots.size(); ++depth) {
    if (IsOurs(*ancestor)) return NamedBy(metadata, *ancestor);
    ancestor = metadata.FindSnapshot(ancestor->parent_id);
  }
  // Some engines clear the parent's id when they expire it, so no parent proves nothing.
  std::optional<Snapshot> newest;
  for (Snapshot& snapshot : metadata.AllSnapshots()) {
    if (!HoldsPatches(snapshot) || snapshot.sequence_number >= state.sequence_number) continue;
    if (!newest || snapshot.sequence_number > newest->sequence_number) newest = std::move(snapshot);
  }
  return newest;
}

std::optional<std::string> PatchedFile(const DataFile& patch) {
  const ColumnMetrics* path = patch.FindMetrics(DeleteFilePathField().id);
  const bool names_one =
      patch.content == Content::kData && path != nullptr && path->lower == path->upper;
  return names_one ? path->lower : std::nullopt;
}

Patches PatchSet::Of(const DataFile& data) const {
  if (empty()) return {};
  const auto found = by_data_file.find(NormalizePath(data.path));
  return found == by_data_file.end() ? Patches() : found->second;
}

std::shared_ptr<const PatchSet> PatchesOf(const TableState& state,
                                          const std::optional<Snapshot>& snapshot) {
  auto set = std::make_shared<PatchSet>();
  if (snapshot) set->snapshot = PatchSnapshotOf(state.metadata(), *snapshot);
  if (!set->snapshot) return set;

  // Our own commits leave no patch on a removed row, so all that name one snapshot share its set.
  const std::string key =
      Cat(set->snapshot->manifest_list, "|", IsOurs(*snapshot) ? "" : snapshot->manifest_list);
  if (auto known = state.cache().FindPatches(key)) return known;
  AddStoredPatches(state, *set);
  if (!IsOurs(*snapshot)) Rematch(state, *snapshot, *set);
  Finish(*set);
  state.cache().AddPatches(key, set);
  return set;
}

}  // namespace intarsia
