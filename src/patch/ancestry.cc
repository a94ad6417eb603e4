#include "patch/ancestry.h"

#include "catalog/properties.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

// The nearest of ours, or else the oldest ancestor that is kept.
Snapshot WalkBack(const TableMetadata& metadata, Snapshot snapshot) {
  for (size_t depth = 0; !IsOurs(snapshot) && depth <= metadata.snapshots.size(); ++depth) {
    auto parent = metadata.FindSnapshot(snapshot.parent_id);
    if (!parent) break;
    snapshot = *std::move(parent);
  }
  return snapshot;
}

std::shared_ptr<const TableMetadata> EarlierMetadata(const TableState& table, uint64_t age) {
  try {
    const auto stored = age < table.version()
                            ? table.catalog().LoadVersion(table.stored(), table.version() - age)
                            : std::nullopt;
    return stored ? stored->metadata : nullptr;
  } catch (const CorruptTableError&) {
    return nullptr;
  }
}

Ancestry SearchEarlierVersions(const TableState& table, Snapshot oldest) {
  for (uint64_t age = 1; age <= table.metadata().metadata_log.size(); ++age) {
    const auto earlier = EarlierMetadata(table, age);
    if (!earlier) break;
    // Some engines clear the parent's id when they expire it, so the earlier text counts.
    auto then = earlier->FindSnapshot(oldest.id);
    if (!then) then = earlier->FindSnapshot(oldest.parent_id);
    if (!then) return {.is_known = !oldest.parent_id && earlier->snapshots.empty()};
    oldest = WalkBack(*earlier, *std::move(then));
    if (IsOurs(oldest)) return {true, oldest};
  }
  return {};
}

}  // namespace

bool IsOurs(const Snapshot& snapshot) { return snapshot.summary.contains(summary::kVersion); }

bool HasOnlyOurCommits(const TableMetadata& then, const TableMetadata& now) {
  std::optional<int64_t> id = now.current_snapshot_id();
  for (size_t depth = 0; id != then.current_snapshot_id(); ++depth) {
    const auto snapshot = now.FindSnapshot(id);
    if (!snapshot || !IsOurs(*snapshot) || depth > now.snapshots.size()) return false;
    id = snapshot->parent_id;
  }
  return true;
}

Ancestry FindAncestry(const TableMetadata& metadata, const Snapshot& snapshot) {
  Snapshot found = WalkBack(metadata, snapshot);
  return IsOurs(found) ? Ancestry{true, std::move(found)} : Ancestry();
}

Ancestry FindAncestry(const TableState& table, const Snapshot& snapshot) {
  Snapshot oldest = WalkBack(table.metadata(), snapshot);
  if (IsOurs(oldest)) return {true, std::move(oldest)};
  if (auto known = table.cache().FindAncestry(oldest.id)) return *std::move(known);
  Ancestry found = SearchEarlierVersions(table, oldest);
  table.cache().AddAncestry(oldest.id, found);
  return found;
}

}  // namespace intarsia
