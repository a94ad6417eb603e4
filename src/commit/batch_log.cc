#include "commit/batch_log.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "base/hash.h"
#include "base/text.h"
#include "catalog/format_gate.h"
#include "catalog/properties.h"

namespace intarsia {
namespace {

constexpr size_t kKeptBatchIds = 10'000;

std::vector<const MetadataItem*> KeptAncestors(const TableMetadata& metadata) {
  std::unordered_map<int64_t, const MetadataItem*> unvisited;
  for (const MetadataItem& item : metadata.snapshots) unvisited[item.id] = &item;
  std::vector<const MetadataItem*> ancestors;
  for (auto id = metadata.current_snapshot_id(); id && unvisited.contains(*id);) {
    ancestors.push_back(unvisited.extract(*id).mapped());
    id = ancestors.back()->text.IntegerMember("parent-snapshot-id");
  }
  return ancestors;
}

bool Mentions(const MetadataItem& snapshot, std::string_view text) {
  return snapshot.text.view().find(text) != std::string_view::npos;
}

std::optional<std::string> BatchIdOf(const MetadataItem& snapshot) {
  if (!Mentions(snapshot, summary::kBatchId)) return std::nullopt;
  const Properties summary = SnapshotFromJson(snapshot.text.Parse()).summary;
  const auto found = summary.find(summary::kBatchId);
  return found == summary.end() ? std::nullopt : std::optional(found->second);
}

using intarsia::PlaceOf;

int64_t PlaceOf(const MetadataItem& snapshot) {
  return Mentions(snapshot, summary::kStandsFor)
             ? PlaceOf(SnapshotFromJson(snapshot.text.Parse()))
             : snapshot.text.IntegerMember("sequence-number").value_or(0);
}

// The parts of each item of a property such as "a:b,c:d". The last part is a number.
std::vector<std::vector<std::string>> ItemsOf(const TableMetadata& metadata, const char* key,
                                              size_t part_count) {
  std::vector<std::vector<std::string>> items;
  for (const std::string& item : Split(metadata.Property(key).value_or(""), ',')) {
    const auto& parts = items.emplace_back(Split(item, ':'));
    if (parts.size() != part_count || !ParseInteger(parts.back()))
      throw Malformed(Cat("the property ", key, " is malformed"));
  }
  return items;
}

}  // namespace

BatchLog::BatchLog(const TableMetadata& metadata) : metadata_(metadata) {
  WhileReading("metadata file", metadata.file, [&] {
    for (const auto& parts : ItemsOf(metadata, property::kBatches, 3))
      entries_.push_back({parts[0], ParseInteger(parts[1]), *ParseInteger(parts[2])});
    for (const auto& parts : ItemsOf(metadata, property::kForks, 2))
      forks_[ParseInteger(parts[0]).value_or(0)] = *ParseInteger(parts[1]);
    ancestors_ = KeptAncestors(metadata);
    // Other engines record no rollback, but for now the ancestors show it.
    int64_t after = metadata.last_sequence_number;
    for (const MetadataItem* snapshot : ancestors_) {
      const int64_t place = PlaceOf(*snapshot);
      if (place <= after) NoteFork(after, place);
      after = place - 1;
    }
  });
}

// Patch snapshots leave gaps in the numbers too, so only a gap that skips something is kept.
void BatchLog::NoteFork(int64_t after, int64_t from) {
  const auto entry = std::ranges::upper_bound(entries_, from, {}, &Entry::place);
  forks_.erase(after);
  const auto fork = forks_.lower_bound(from);
  if ((entry != entries_.end() && entry->place <= after) ||
      (fork != forks_.end() && fork->first < after))
    forks_[after] = from;
}

bool BatchLog::IsInHistory(int64_t place) const {
  int64_t newest = INT64_MAX;
  for (const auto& [after, from] : std::views::reverse(forks_)) {
    if (after >= newest) continue;
    if (place > after) break;
    newest = from;
  }
  return !ancestors_.empty() && place <= newest;
}

std::optional<BatchLog::Entry> BatchLog::Find(const std::string& id) const {
  const std::string hash = HexHash(id);
  for (const Entry& entry : entries_) {
    if (entry.id_hash == hash && IsInHistory(entry.place)) return entry;
  }
  const auto holds_it = [&](const MetadataItem* snapshot) {
    // Without an escape, text that lacks the id's bytes cannot hold it.
    return (Mentions(*snapshot, id) || Mentions(*snapshot, "\\")) && BatchIdOf(*snapshot) == id;
  };
  const auto expired = Split(metadata_.Property(property::kExpiredBatchIds).value_or(""), ',');
  const bool is_found = std::ranges::count(expired, hash) > 0 ||
                        WhileReading("metadata file", metadata_.file,
                                     [&] { return std::ranges::any_of(ancestors_, holds_it); });
  return is_found ? std::optional(Entry{hash}) : std::nullopt;
}

void BatchLog::Add(const Snapshot& snapshot, uint32_t rows_hash) {
  entries_.push_back(
      {HexHash(snapshot.summary.at(summary::kBatchId)), rows_hash, snapshot.sequence_number});
}

void BatchLog::RollBackTo(const Snapshot& target) {
  NoteFork(metadata_.last_sequence_number, PlaceOf(target));
}

void BatchLog::Expire(const std::set<int64_t>& snapshot_ids, MetadataUpdates& updates) {
  std::unordered_set<std::string> logged;
  for (const Entry& entry : entries_) logged.insert(entry.id_hash);
  bool is_lost = false;
  bool loses_an_id = false;
  for (const MetadataItem* snapshot : ancestors_) {
    // Behind the first expired ancestor, even a kept one can no longer be reached.
    is_lost = is_lost || snapshot_ids.contains(snapshot->id);
    const auto id = is_lost ? WhileReading("metadata file", metadata_.file,
                                           [&] { return BatchIdOf(*snapshot); })
                            : std::nullopt;
    if (id && !logged.contains(HexHash(*id)))
      entries_.push_back({HexHash(*id), std::nullopt, PlaceOf(*snapshot)});
    loses_an_id = loses_an_id || id;
  }
  std::ranges::stable_sort(entries_, {}, &Entry::place);
  if (loses_an_id) DeclareReaderFeature(metadata_, kBatchLogFeature, updates);
}

void BatchLog::Store(MetadataUpdates& updates) const {
  if (entries_.empty()) return;
  const auto kept = std::span(entries_).last(std::min(entries_.size(), kKeptBatchIds));
  std::vector<std::string> entries;
  for (const auto& [id_hash, rows_hash, place] : kept)
    entries.push_back(Cat(id_hash, ":", rows_hash ? std::to_string(*rows_hash) : "", ":", place));
  std::vector<std::string> forks;
  for (const auto& [after, from] : forks_) {
    if (after >= kept.front().place) forks.push_back(Cat(after, ":", from));
  }
  const auto store = [&](const char* key, const std::string& text) {
    if (text != metadata_.Property(key).value_or(""))
      updates.SetProperty(key, text.empty() ? std::nullopt : std::optional(text));
  };
  store(property::kBatches, Join(entries, ","));
  store(property::kForks, Join(forks, ","));
}

}  // namespace intarsia
