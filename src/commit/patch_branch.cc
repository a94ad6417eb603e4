#include "commit/patch_branch.h"

#include <unordered_set>
#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "commit/snapshot_writer.h"
#include "patch/patch_set.h"

namespace intarsia {
namespace {

DataFilePtr StoredPatch(const TableState& state, const Patch& patch, StagedFiles& files) {
  if (!patch.unstored) return patch.file;
  auto stored = std::make_shared<DataFile>(*patch.file);
  stored->path = files.WriteDataFile(state.Spec(stored->spec_id).FolderOf(stored->partition),
                                     patch.suffix(), std::string_view(*patch.unstored()));
  return stored;
}

// Engines list snapshots in the order in which they were added.
std::optional<int64_t> OldestSnapshotTimeMs(const TableMetadata& metadata) {
  return metadata.snapshots.empty() ? std::nullopt
                                    : metadata.snapshots[0].text.IntegerMember("timestamp-ms");
}

// The commit's changes to patches, as those of a snapshot on their branch. Patches that were
// matched again join the commit's own.
FileChanges PatchChanges(const TableState& base, FileChanges& changes, StagedFiles& files) {
  const auto pending = PatchesOf(base, base.current_snapshot());
  std::unordered_set<std::string> going;
  for (const DataFilePtr& file : changes.dropped_patches) going.insert(file->path);
  for (const FileVersion& version : changes.removed) {
    for (const Patch& patch : pending->Of(*version.data)) going.insert(patch.file->path);
  }
  DataFiles superseded = pending->outdated;
  for (const auto& [data_file, list] : pending->by_data_file) {
    for (const Patch& patch : list) {
      const bool goes = going.contains(patch.file->path);
      if (goes && patch.is_committed) superseded.push_back(patch.file);
      if (!goes && !patch.is_committed)
        changes.added_patches.push_back(StoredPatch(base, patch, files));
    }
  }
  return {.added = changes.added_patches, .superseded = std::move(superseded)};
}

}  // namespace

void RecordPatches(const TableState& base, Changes& changes, StagedFiles& files,
                   std::set<std::string>& written) {
  const TableMetadata& metadata = base.metadata();
  const auto branch = metadata.refs.find(kPatchBranch);
  const auto head_id =
      branch != metadata.refs.end() ? std::optional(branch->second.snapshot_id) : std::nullopt;
  const auto state = changes.restored ? changes.restored : base.current_snapshot();
  auto current = state ? PatchSnapshotOf(base, *state) : std::nullopt;
  // A rollback matches nothing again, since it is the way out when that has become impossible.
  FileChanges patches = changes.restored ? FileChanges() : PatchChanges(base, changes.files, files);

  // The head must hold the current set: another engine's snapshot inherits it once ours expire.
  const auto head = metadata.FindSnapshot(head_id);
  const bool head_is_current = current ? current->id == head_id : !HasLivePatches(head);
  if (!patches.empty() || !head_is_current || ((changes.restored || changes.erases) && head)) {
    // These let a state find its patches, or know them lost, when older snapshots have expired.
    Properties marks = {{summary::kHoldsPatches, "true"}};
    if (HasLivePatches(head)) marks[summary::kFollows] = std::to_string(head->sequence_number);
    if (changes.restored) marks[summary::kRestores] = std::to_string(changes.restored->id);
    if (changes.restored && current) {
      const auto named = changes.restored->SummaryNumber(summary::kPatchSnapshot);
      marks[summary::kCopyOf] = std::to_string(
          named.value_or(current->SummaryNumber(summary::kCopyOf).value_or(current->id)));
    }
    DeclareReaderFeature(metadata, kPatchesFeature, changes.updates);
    if (!patches.added.empty()) DeclareReaderFeature(metadata, kPatchBasesFeature, changes.updates);
    const char* operation = patches.superseded.empty() && head_is_current ? "append" : "overwrite";
    const Changes of_branch{.updates = changes.updates,
                            .operation = operation,
                            .files = std::move(patches),
                            .summary = marks,
                            .erases = changes.erases};
    current = WriteSnapshot(base, {current, head_id}, of_branch, files, written);
    // Some engines travel in time by the newest snapshot of any branch, so this is to be older than
    // every state. A service takes the last snapshot's time for that of the commit.
    if (base.is_opened_by_path() || !changes.restored)
      current->timestamp_ms = OldestSnapshotTimeMs(metadata).value_or(current->timestamp_ms) - 1;
    changes.updates.AddSnapshot(*current);
    // Other engines' expiry is to keep it all; ours knows which snapshots are needed.
    changes.updates.SetRef(kPatchBranch, {.snapshot_id = current->id,
                                          .min_snapshots_to_keep = INT32_MAX,
                                          .max_ref_age_ms = kForEverMs});
  }
  if (HasLivePatches(current))
    changes.summary[summary::kPatchSnapshot] = std::to_string(current->id);
}

FileChanges StoreMatchedPatches(const TableState& state, StagedFiles& files) {
  const auto pending = PatchesOf(state, state.current_snapshot());
  FileChanges changes{.dropped_patches = pending->outdated};
  for (const auto& [data_file, list] : pending->by_data_file) {
    for (const Patch& patch : list) {
      if (!patch.is_committed) changes.added_patches.push_back(StoredPatch(state, patch, files));
    }
  }
  return changes;
}

}  // namespace intarsia
