#include "commit/snapshot_writer.h"

#include <algorithm>
#include <unordered_set>

#include "base/clock.h"
#include "catalog/properties.h"
#include "commit/index_bounds.h"
#include "commit/summary.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

// Replacing one file writes its whole manifest again, so this bounds the cost of a small change.
constexpr int64_t kMaxEntries = 500;

// Manifests that can be merged share their content and spec.
using ManifestKind = std::pair<bool, int>;

// A manifest of the new snapshot: one of the parent's, or entries that are still to be written.
struct Draft {
  ManifestFile manifest;
  std::optional<ManifestEntries> entries;

  int64_t file_count() const {
    return entries ? std::ssize(*entries) : manifest.file_counts[0] + manifest.file_counts[1];
  }
};

DataFiles RemovedFiles(const Changes& changes) {
  DataFiles removed = changes.files.superseded;
  for (const FileVersion& version : changes.files.removed) {
    removed.push_back(version.data);
    std::ranges::copy_if(version.deletes, std::back_inserter(removed),
                         [](const DataFilePtr& file) { return ReferencedFile(*file).has_value(); });
  }
  std::unordered_set<std::string> seen;
  std::erase_if(removed,
                [&](const DataFilePtr& file) { return !seen.insert(file->Identity()).second; });
  return removed;
}

// With its type after the changes, which is the one that the added files have.
std::optional<Field> IndexAfter(const TableState& base, const Changes& changes,
                                const TableMetadata& next) {
  if (!base.key()) return std::nullopt;
  const auto key = base.awaits_schema() ? base.With(changes.updates)->key() : base.key();
  if (!key || key->fields.empty()) return std::nullopt;
  const FieldRoute* route = next.schema->FindRoute(key->index().id);
  return route != nullptr ? std::optional(*route->field) : std::nullopt;
}

class SnapshotWriter {
 public:
  SnapshotWriter(const TableState& base, const Lineage& lineage, const Changes& changes,
                 StagedFiles& files, std::set<std::string>& written)
      : base_(base),
        changes_(changes),
        files_(files),
        written_(written),
        metadata_(changes.updates.ApplyTo(base.metadata())),
        parent_(lineage.from),
        removed_(RemovedFiles(changes)),
        index_(IndexAfter(base, changes, metadata_)) {
    snapshot_.id = RandomPositiveLong();
    snapshot_.parent_id = lineage.parent_id;
    snapshot_.sequence_number = metadata_.last_sequence_number + 1;
    snapshot_.timestamp_ms = NextChangeTimeMs(metadata_);
    snapshot_.schema_id = metadata_.schema->id();
  }

  Snapshot Write() {
    DraftAddedFiles();
    DraftParentManifests();
    if (changes_.erases) ForgetRemovedFiles();
    ManifestFiles manifests;
    for (auto& [kind, drafts] : drafts_) {
      MergeSmallManifests(drafts);
      for (const Draft& draft : drafts) {
        if (draft.entries) {
          WriteManifests(kind, *draft.entries, manifests);
        } else {
          manifests.push_back(draft.manifest);
        }
      }
    }
    if (metadata_.format_version >= 3) AssignRowIds(manifests);
    snapshot_.summary = Summarize(changes_, removed_, manifests, parent_);

    snapshot_.manifest_list =
        files_.WriteMetadataFile(Cat("snap-", snapshot_.id, "-0-"),
                                 WriteManifestList(manifests, snapshot_, metadata_.format_version));
    written_.insert(snapshot_.manifest_list);
    return snapshot_;
  }

 private:
  static ManifestKind KindOf(const DataFile& file) {
    return {file.content != Content::kData, file.spec_id};
  }

  ManifestEntry Stamped(EntryStatus status, const DataFile& file) const {
    auto copy = std::make_shared<DataFile>(file);
    copy->snapshot_id = snapshot_.id;
    // Bounds are values of rows, which would outlive their file where no erase could find them.
    if (status == EntryStatus::kDeleted) copy->metrics.clear();
    return {status, std::move(copy)};
  }

  void DraftAddedFiles() {
    // An erase's copies of tags share new files with main. Java, when it expires a snapshot that is
    // not on main, may delete whatever that has added.
    const bool shares_files = changes_.erases && changes_.summary.contains(summary::kStandsFor);
    for (const DataFilePtr& file : changes_.files.added) {
      auto& drafts = drafts_[KindOf(*file)];
      if (drafts.empty()) drafts.push_back({{}, ManifestEntries()});
      drafts[0].entries->push_back(shares_files ? AsExisting(*file)
                                                : Stamped(EntryStatus::kAdded, *file));
    }
  }

  ManifestEntry AsExisting(DataFile file) const {
    file.sequence_number = file.file_sequence_number = snapshot_.sequence_number;
    return Stamped(EntryStatus::kExisting, file);
  }

  // Other engines find conflicts by these entries, so one stays unless its partition is gone too.
  void ForgetRemovedFiles() {
    std::unordered_set<std::string> partitions;
    for (const auto& [kind, drafts] : drafts_) {
      for (const Draft& draft : drafts) {
        for (const auto& [status, file] :
             draft.entries ? *draft.entries : Carry(draft.manifest, {})) {
          if (status != EntryStatus::kDeleted) partitions.insert(file->PartitionKey());
        }
      }
    }
    for (auto& [kind, drafts] : drafts_) {
      for (Draft& draft : drafts) {
        if (!draft.entries) continue;
        std::erase_if(*draft.entries, [&](const ManifestEntry& entry) {
          return !partitions.contains(entry.file->PartitionKey());
        });
      }
    }
  }

  // The manifest's live files as entries of the new snapshot.
  ManifestEntries Carry(const ManifestFile& manifest,
                        const std::unordered_set<std::string>& removed) const {
    ManifestEntries carried;
    const ManifestEntriesPtr entries = base_.Entries(manifest);
    for (const auto& [status, file] : *entries) {
      if (status == EntryStatus::kDeleted) continue;
      carried.push_back(!removed.empty() && removed.contains(file->Identity())
                            ? Stamped(EntryStatus::kDeleted, *file)
                            : ManifestEntry{EntryStatus::kExisting, file});
    }
    return carried;
  }

  bool LacksBounds(const ManifestFile& manifest) const {
    return index_ && !manifest.holds_deletes &&
           (!manifest.index_bounds || manifest.index_bounds->field_id != index_->id);
  }

  void DraftParentManifests() {
    std::unordered_set<std::string> removed;
    std::set<ManifestKind> touched;
    for (const DataFilePtr& file : removed_) {
      removed.insert(file->Identity());
      touched.insert(KindOf(*file));
    }
    const Predicate holds_removed = index_ ? HoldsAnyOf(removed_, *index_) : Predicate();
    const ManifestFiles manifests = base_.Manifests(parent_);
    std::vector<Draft> drafts(manifests.size());
    ForEachRequest(base_.storage(), manifests.size(), [&](size_t i) {
      ManifestFile& manifest = drafts[i].manifest = manifests[i];
      if (!manifest.has_counts()) manifest.CountEntries(*base_.Entries(manifest));
      if (manifest.is_known_empty()) return;
      const auto bounds = [&](int id, const Type& type) {
        return RangeOfManifest(manifest, {}, id, type);
      };
      const bool may_change = touched.contains({manifest.holds_deletes, manifest.spec_id}) &&
                              (manifest.holds_deletes || holds_removed.MayMatch(bounds));
      // Only an append gains enough from bounds to read a manifest just for them.
      if (LacksBounds(manifest) && (may_change || changes_.operation == "append"))
        manifest.index_bounds = BoundsOf(*base_.Entries(manifest), *index_);
      const bool must_forget = changes_.erases && manifest.file_counts[2] > 0;
      if (!may_change && !must_forget) return;
      ManifestEntries entries = Carry(manifest, removed);
      if (must_forget ||
          std::ranges::count(entries, EntryStatus::kDeleted, &ManifestEntry::status) > 0) {
        drafts[i].entries = std::move(entries);
      }
    });
    for (Draft& draft : drafts) {
      for (const auto& [status, file] : draft.entries.value_or(ManifestEntries())) {
        if (status == EntryStatus::kDeleted) removed.erase(file->Identity());
      }
      const ManifestKind kind(draft.manifest.holds_deletes, draft.manifest.spec_id);
      if (draft.file_count() > 0) drafts_[kind].push_back(std::move(draft));
    }
    if (removed.empty()) return;
    throw ConflictError(
        Cat("The file ", *removed.begin(), " is no longer in the table. Nothing was changed."),
        base_.version(), base_.version());
  }

  // Drafts are newest first. Merging stops at one that outweighs all before it, so an entry is
  // rewritten a logarithmic number of times.
  void MergeSmallManifests(std::vector<Draft>& drafts) const {
    const int64_t min_count =
        std::max<int64_t>(2, NumberProperty(metadata_, property::kMinCountToMerge, 24));
    if (std::ssize(drafts) < min_count || !FlagProperty(metadata_, property::kMergeManifests, true))
      return;
    const auto is_small = [&](const Draft& draft) {
      return draft.entries ||
             (draft.manifest.length < TargetBytes() / 2 && draft.file_count() < kMaxEntries / 2);
    };
    if (std::ranges::count_if(drafts, is_small) < min_count) return;
    std::vector<Draft> kept = {{{}, ManifestEntries()}};
    int64_t merged = 0;
    for (Draft& draft : drafts) {
      ManifestEntries& entries = *kept[0].entries;
      if (!is_small(draft) ||
          (2 * merged >= min_count && merged >= 2 && draft.file_count() > std::ssize(entries))) {
        kept.push_back(std::move(draft));
        continue;
      }
      std::ranges::copy(draft.entries ? *draft.entries : Carry(draft.manifest, {}),
                        std::back_inserter(entries));
      ++merged;
    }
    drafts = std::move(kept);
  }

  int64_t TargetBytes() const {
    return NumberProperty(metadata_, property::kManifestSize, 8 << 20);
  }

  void WriteManifests(ManifestKind kind, const ManifestEntries& entries, ManifestFiles& out) {
    const int64_t target_bytes = TargetBytes();
    for (auto next = entries.begin(); next != entries.end();) {
      ManifestEntries part;
      for (int64_t bytes = 0;
           next != entries.end() && bytes < target_bytes && std::ssize(part) < kMaxEntries;
           ++next) {
        part.push_back(*next);
        bytes += 64 + (16 * std::ssize(next->file->metrics));  // About its compressed size.
      }
      ManifestFile manifest{.spec_id = kind.second,
                            .holds_deletes = kind.first,
                            .sequence_number = snapshot_.sequence_number,
                            .added_snapshot_id = snapshot_.id};
      if (LacksBounds(manifest)) manifest.index_bounds = BoundsOf(part, *index_);
      const std::string bytes = WriteManifest(part, metadata_, manifest);
      manifest.path = files_.WriteMetadataFile("", bytes);
      written_.insert(manifest.path);
      out.push_back(std::move(manifest));
    }
  }

  void AssignRowIds(ManifestFiles& manifests) {
    int64_t next = metadata_.next_row_id;
    for (ManifestFile& manifest : manifests) {
      if (manifest.holds_deletes || manifest.first_row_id) continue;
      manifest.first_row_id = std::exchange(next, next + manifest.live_rows());
    }
    snapshot_.first_row_id = metadata_.next_row_id;
    snapshot_.added_rows = next - metadata_.next_row_id;
  }

  const TableState& base_;
  const Changes& changes_;
  StagedFiles& files_;
  std::set<std::string>& written_;
  const TableMetadata metadata_;
  const std::optional<Snapshot> parent_;
  const DataFiles removed_;
  const std::optional<Field> index_;
  Snapshot snapshot_;
  std::map<ManifestKind, std::vector<Draft>> drafts_;
};

}  // namespace

Snapshot WriteSnapshot(const TableState& base, const Lineage& lineage, const Changes& changes,
                       StagedFiles& files, std::set<std::string>& written) {
  return SnapshotWriter(base, lineage, changes, files, written).Write();
}

}  // namespace intarsia
