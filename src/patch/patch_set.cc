#include "patch/patch_set.h"

#include <algorithm>
#include <functional>
#include <unordered_set>
#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "patch/ancestry.h"
#include "patch/rematch.h"
#include "scan/patch_file.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

[[noreturn]] void ThrowLost(const TableMetadata& metadata, const Snapshot& state) {
  throw CorruptTableError(
      Cat("The snapshot ", state.id, " had pending patches, but their snapshot on the branch ",
          kPatchBranch, " is gone; another engine may have expired it. Read another snapshot, or ",
          Call("rollback"), " to one."),
      metadata.file);
}

// Oldest first.
std::vector<Snapshot> PatchSnapshots(const TableMetadata& metadata) {
  std::vector<Snapshot> snapshots = metadata.AllSnapshots();
  std::erase_if(snapshots, std::not_fn(IsPatchSnapshot));
  std::ranges::sort(snapshots, {}, &Snapshot::sequence_number);
  return snapshots;
}

std::optional<Snapshot> NamedBy(const TableMetadata& metadata, const Snapshot& ours) {
  if (!ours.summary.contains(summary::kPatchSnapshot)) return std::nullopt;
  const auto id = ours.SummaryNumber(summary::kPatchSnapshot);
  if (auto named = metadata.FindSnapshot(id); named && IsPatchSnapshot(*named)) return named;
  // Some engines expire all of a branch but its head, which after a rollback is a copy.
  for (Snapshot& snapshot : PatchSnapshots(metadata)) {
    if (id && snapshot.SummaryNumber(summary::kCopyOf) == id) return std::move(snapshot);
  }
  ThrowLost(metadata, ours);
}

// For another engine's snapshot whose line to ours cannot be followed.
std::optional<Snapshot> HeadAtTheTimeOf(const TableMetadata& metadata,
                                        const std::vector<Snapshot>& branch,
                                        const Snapshot& state) {
  const auto later =
      std::ranges::upper_bound(branch, state.sequence_number, {}, &Snapshot::sequence_number);
  const auto earlier = later == branch.begin() ? std::nullopt : std::optional(*std::prev(later));
  const auto followed =
      later == branch.end() ? std::nullopt : later->SummaryNumber(summary::kFollows);
  if (followed && *followed < state.sequence_number &&
      (!earlier || earlier->sequence_number != *followed))
    ThrowLost(metadata, state);
  return earlier;
}

std::optional<Snapshot> FindPatchSnapshot(const TableMetadata& metadata, const Snapshot& state,
                                          const TableState* table) {
  if (IsOurs(state)) return NamedBy(metadata, state);
  if (!HasReaderFeature(metadata, kPatchesFeature) && !metadata.refs.contains(kPatchBranch))
    return std::nullopt;
  if (const auto ours = FindAncestry(metadata, state).ours) return NamedBy(metadata, *ours);
  const std::vector<Snapshot> branch = PatchSnapshots(metadata);
  for (const Snapshot& snapshot : branch) {
    if (snapshot.SummaryNumber(summary::kRestores) == state.id) return snapshot;
  }
  // Only the line itself shows whether that engine has rolled back past a patch.
  const Ancestry line =
      table == nullptr || branch.empty() ? Ancestry() : FindAncestry(*table, state);
  if (!line.is_known) return HeadAtTheTimeOf(metadata, branch, state);
  return line.ours ? NamedBy(metadata, *line.ours) : std::nullopt;
}

bool IsLost(const std::function<void()>& find_patches) {
  try {
    find_patches();
    return false;
  } catch (const CorruptTableError&) {
    return true;
  }
}

// Whether some patches must be matched even in a snapshot of ours.
bool HasUnsettledPatches(const TableState& state, const PatchSet& set) {
  return std::ranges::any_of(set.by_data_file, [&](const auto& entry) {
    return MayHaveNewPath(state, entry.first) ||
           std::ranges::any_of(entry.second, &Patch::is_ambiguous);
  });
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

bool HasLivePatches(const std::optional<Snapshot>& patches) {
  return patches && patches->SummaryNumber("total-data-files") != 0;
}

std::optional<Snapshot> PatchSnapshotOf(const TableState& table, const Snapshot& state) {
  return FindPatchSnapshot(table.metadata(), state, &table);
}

std::optional<Snapshot> PatchSnapshotOf(const TableMetadata& metadata, const Snapshot& state) {
  return FindPatchSnapshot(metadata, state, nullptr);
}

bool HasLostPatches(const TableState& table, const Snapshot& state) {
  return IsLost([&] { PatchSnapshotOf(table, state); });
}

bool HasLostPatches(const TableMetadata& metadata, const Snapshot& state) {
  return IsLost([&] { PatchSnapshotOf(metadata, state); });
}

void ThrowPatchHasNoFile(const DataFile& patch) {
  throw CorruptTableError(
      Cat("The patch ", patch.path, " belongs to ", PatchedFile(patch).value_or(""),
          ", which is not in the table. If the table is a copy, ", Call("fold"),
          " the original and copy it ", "again. Otherwise ", Call("rollback"),
          " to a snapshot from before the patch."),
      patch.path);
}

std::optional<std::string> PatchedFile(const DataFile& patch) {
  const ColumnMetrics* path = patch.FindMetrics(DeleteFilePathField().id);
  const bool names_one =
      patch.content == Content::kData && path != nullptr && path->lower == path->upper;
  return names_one ? path->lower : std::nullopt;
}

std::shared_ptr<const PatchSet> PatchesOf(const TableState& state,
                                          const std::optional<Snapshot>& snapshot) {
  if (state.given_patches() && snapshot && snapshot->id == state.metadata().current_snapshot_id())
    return state.given_patches();
  auto set = std::make_shared<PatchSet>();
  if (snapshot) set->snapshot = PatchSnapshotOf(state, *snapshot);
  if (!set->snapshot) return set;
  // Our own commits leave no patch on a removed row, so all that name one snapshot share its set.
  const std::string shared_key = set->snapshot->manifest_list;
  const std::string own_key = Cat(shared_key, "|", snapshot->manifest_list);
  if (auto known = state.cache().FindPatches(own_key)) return known;
  if (auto known = IsOurs(*snapshot) ? state.cache().FindPatches(shared_key) : nullptr)
    return known;
  AddStoredPatches(state, *set);
  const bool needs_matching = !IsOurs(*snapshot) || HasUnsettledPatches(state, *set);
  if (needs_matching) {
    Rematch(state, *snapshot,
            FindAncestry(state, *snapshot).ours.value_or(Snapshot()).sequence_number, *set);
  }
  Finish(*set);
  state.cache().AddPatches(needs_matching ? own_key : shared_key, set);
  return set;
}

FileVersions PlanFiles(const TableState& state, const std::optional<Snapshot>& snapshot,
                       const Predicate& predicate) {
  const auto patches = PatchesOf(state, snapshot);
  FileVersions versions = PlanFiles(state, snapshot, predicate, *patches);
  if (patches->empty() || !predicate.MatchesAll([](int, const Type&) { return ColumnRange(); }))
    return versions;
  std::unordered_set<std::string> live;
  for (const FileVersion& version : versions) live.insert(NormalizePath(version.data->path));
  for (const auto& [path, list] : patches->by_data_file) {
    if (!live.contains(path)) ThrowPatchHasNoFile(*list.at(0).file);
  }
  return versions;
}

bool MayNeedMatching(const TableState& state) {
  const auto snapshot = state.current_snapshot();
  if (state.given_patches() || !snapshot) return false;
  PatchSet stored{PatchSnapshotOf(state, *snapshot)};
  if (!HasLivePatches(stored.snapshot)) return false;
  if (!IsOurs(*snapshot)) return true;
  AddStoredPatches(state, stored);
  return HasUnsettledPatches(state, stored);
}

std::shared_ptr<const PatchSet> PatchesAsMatched(const TableState& state, const DataFiles& matched,
                                                 const DataFiles& outdated) {
  auto set = std::make_shared<PatchSet>();
  set->snapshot = PatchSnapshotOf(state, state.current_snapshot().value());
  set->outdated = outdated;
  AddStoredPatches(state, *set);
  const auto patches_beside = [&](const DataFile& patch) -> Patches& {
    return set->by_data_file[NormalizePath(PatchedFile(patch).value())];
  };
  for (const DataFilePtr& file : outdated)
    std::erase_if(patches_beside(*file),
                  [&](const Patch& patch) { return patch.file->path == file->path; });
  for (const DataFilePtr& file : matched)
    patches_beside(*file).push_back({.file = file, .is_committed = false});
  std::erase_if(set->by_data_file, [](const auto& entry) { return entry.second.empty(); });
  Finish(*set);
  return set;
}

}  // namespace intarsia
