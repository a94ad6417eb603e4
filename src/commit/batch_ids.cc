#include "commit/batch_ids.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/hash.h"
#include "catalog/properties.h"

namespace intarsia {
namespace {

constexpr size_t kKeptBatchIds = 10'000;

// The current snapshot and its kept ancestors, newest first.
std::vector<const MetadataItem*> Ancestors(const TableMetadata& metadata) {
  std::unordered_map<int64_t, const MetadataItem*> unvisited;
  for (const MetadataItem& item : metadata.snapshots) unvisited[item.id] = &item;
  std::vector<const MetadataItem*> ancestors;
  for (auto id = metadata.current_snapshot_id(); id && unvisited.contains(*id);) {
    ancestors.push_back(unvisited.extract(*id).mapped());
    id = ancestors.back()->text.IntegerMember("parent-snapshot-id");
  }
  return ancestors;
}

std::optional<std::string> BatchIdOf(const MetadataItem& snapshot) {
  if (snapshot.text.view().find(summary::kBatchId) == std::string_view::npos) return std::nullopt;
  const Properties summary = SnapshotFromJson(snapshot.text.Parse()).summary;
  const auto found = summary.find(summary::kBatchId);
  return found == summary.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> ExpiredFingerprints(const TableMetadata& metadata) {
  return Split(metadata.Property(property::kExpiredBatchIds).value_or(""), ',');
}

}  // namespace

void CheckBatchId(const std::optional<std::string>& batch_id) {
  if (batch_id && (batch_id->empty() || batch_id->size() > 1024)) {
    throw InputError("batch_id must be between 1 and 1,024 bytes long.");
  }
}

bool IsBatchCommitted(const TableMetadata& metadata, const std::optional<std::string>& id) {
  if (!id) return false;
  const std::string& batch_id = *id;
  if (std::ranges::count(ExpiredFingerprints(metadata), HexHash(batch_id)) > 0) return true;
  return WhileReading("metadata file", metadata.file, [&] {
    return std::ranges::any_of(Ancestors(metadata), [&](const MetadataItem* snapshot) {
      // Without an escape, text that lacks the id's bytes cannot hold it.
      const std::string_view text = snapshot->text.view();
      const bool may_hold = text.find(batch_id) != std::string_view::npos ||
                            text.find('\\') != std::string_view::npos;
      return may_hold && BatchIdOf(*snapshot) == batch_id;
    });
  });
}

void PreserveBatchIds(const TableMetadata& base, const std::set<int64_t>& expiring,
                      MetadataUpdates& updates) {
  std::vector<std::string> kept = ExpiredFingerprints(base);
  const size_t before = kept.size();
  WhileReading("metadata file", base.file, [&] {
    // Behind the first expired ancestor, even a kept one can no longer be reached.
    std::vector<const MetadataItem*> lost = Ancestors(base);
    lost.erase(lost.begin(),
               std::ranges::find_if(lost, [&](auto* item) { return expiring.contains(item->id); }));
    for (const MetadataItem* snapshot : std::views::reverse(lost)) {
      if (const auto id = BatchIdOf(*snapshot)) kept.push_back(HexHash(*id));
    }
  });
  if (kept.size() == before) return;
  kept.erase(kept.begin(),
             kept.end() - static_cast<ptrdiff_t>(std::min(kept.size(), kKeptBatchIds)));
  updates.SetProperty(property::kExpiredBatchIds, Join(kept, ","));
}

}  // namespace intarsia
