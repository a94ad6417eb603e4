#include "scan/plan.h"

#include <algorithm>
#include <unordered_map>

#include <unordered_set>
#include "base/parallel.h"
#include "storage/paths.h"
#include "storage/requests.h"

namespace intarsia {
namespace {

// The live files that may match, and all live delete files in manifests that may.
DataFiles MatchingFiles(const TableState& state, const std::optional<Snapshot>& snapshot,
                        const Predicate& predicate, const PatchSet& patches) {
  const ManifestFiles manifests = state.Manifests(snapshot);
  std::vector<DataFiles> found(manifests.size());
  // From the end, where the largest lie, so that the threads finish together.
  ForEachRequest(state.storage(), manifests.size(), [&](size_t task) {
    const size_t i = manifests.size() - 1 - task;
    const ManifestFile& manifest = manifests[i];
    const auto ranges = [&](int id, const Type& type) {
      return patches.assigned_ids.contains(id)
                 ? ColumnRange()
                 : RangeOfManifest(manifest, state.Spec(manifest.spec_id), id, type);
    };
    if (manifest.is_known_empty() || !predicate.MayMatch(ranges)) return;
    const auto may_match = [&](const ManifestEntry& entry) {
      const FileVersion version{entry.file, {}, patches.Of(*entry.file)};
      return entry.status != EntryStatus::kDeleted &&
             (manifest.holds_deletes || predicate.MayMatch(RangesOf(state, version)));
    };
    for (const ManifestEntry& entry : state.EntriesWhere(manifest, may_match))
      found[i].push_back(entry.file);
  });
  DataFiles files;
  for (const DataFiles& part : found) files.insert(files.end(), part.begin(), part.end());
  return files;
}

bool MayShareValue(const ColumnRange& a, const ColumnRange& b, const Type& type) {
  if ((a.may_be_null && b.may_be_null) || (type.is_floating() && a.may_be_nan && b.may_be_nan))
    return true;
  const auto is_below = [](const Value& x, const Value& y) {
    return !IsNull(x) && !IsNull(y) && x < y;
  };
  return a.may_be_value && b.may_be_value && !is_below(a.upper, b.lower) &&
         !is_below(b.upper, a.lower);
}

// Attaches deletes to data files by the specification's rules of scope.
class DeleteIndex {
 public:
  explicit DeleteIndex(const TableState& state) : state_(state) {}

  void Add(const DataFilePtr& file) {
    is_empty_ = false;
    if (const auto referenced = ReferencedFile(*file)) {
      by_path_[NormalizePath(*referenced)].push_back(file);
    } else if (file->content == Content::kEqualityDeletes &&
               state_.Spec(file->spec_id).is_unpartitioned()) {
      global_.push_back(file);
    } else {
      by_partition_[file->PartitionKey()].push_back(file);
    }
  }

  DataFiles For(const DataFile& data) const {
    DataFiles deletes;
    if (is_empty_) return deletes;
    const auto consider = [&](const DataFiles& candidates) {
      std::ranges::copy_if(candidates, std::back_inserter(deletes),
                           [&](const DataFilePtr& file) { return Applies(*file, data); });
    };
    if (const auto found = by_path_.find(NormalizePath(data.path)); found != by_path_.end()) {
      consider(found->second);
    }
    if (const auto found = by_partition_.find(data.PartitionKey()); found != by_partition_.end()) {
      consider(found->second);
    }
    consider(global_);
    // A deletion vector holds all earlier position deletes of its file.
    if (std::ranges::any_of(deletes, &DataFile::is_deletion_vector)) {
      std::erase_if(deletes, [](const DataFilePtr& file) {
        return file->content == Content::kPositionDeletes && !file->is_deletion_vector();
      });
    }
    return deletes;
  }

 private:
  bool Applies(const DataFile& deletes, const DataFile& data) const {
    if (deletes.content == Content::kPositionDeletes)
      return data.sequence_number <= deletes.sequence_number;
    return data.sequence_number < deletes.sequence_number && MayShareRows(state_, deletes, data);
  }

  const TableState& state_;
  bool is_empty_ = true;
  std::unordered_map<std::string, DataFiles> by_path_;
  std::unordered_map<std::string, DataFiles> by_partition_;
  DataFiles global_;
};

// Ordering by the index keeps a file in its place when an update replaces it.
void SortForReading(const TableState& state, FileVersions& versions) {
  const Field* index = state.key() && !state.awaits_schema() ? &state.key()->index() : nullptr;
  std::ranges::stable_sort(versions, {}, [&](const FileVersion& version) {
    const ColumnMetrics* metrics =
        index != nullptr ? version.data->FindMetrics(index->id) : nullptr;
    const Value lower =
        metrics && metrics->lower ? DecodeValue(*metrics->lower, index->type) : Value();
    return std::pair(IsNull(lower) ? INT64_MIN : std::get<int64_t>(lower),
                     version.data->sequence_number);
  });
}

}  // namespace

std::string FileVersion::Identity() const {
  std::vector<std::string> parts;
  for (const DataFilePtr& file : deletes) parts.push_back(file->Identity());
  std::ranges::sort(parts);
  for (const Patch& patch : patches) parts.push_back(patch.file->path);
  parts.push_back(data->Identity());
  return Join(parts, "\n");
}

std::optional<int64_t> FileVersion::LiveRowCount() const {
  if (deletes.empty()) return data->record_count;
  if (deletes.size() > 1 || !deletes[0]->is_deletion_vector()) return std::nullopt;
  return data->record_count - deletes[0]->record_count;
}

FileVersion FileVersion::NarrowedTo(const Fields& columns) const {
  FileVersion narrowed = *this;
  std::erase_if(narrowed.patches, [&](const Patch& patch) {
    return std::ranges::none_of(columns,
                                [&](const Field& field) { return patch.Assigns(field.id); });
  });
  return narrowed;
}

std::optional<std::string> ReferencedFile(const DataFile& deletes) {
  if (deletes.content != Content::kPositionDeletes) return std::nullopt;
  if (deletes.referenced_data_file) return deletes.referenced_data_file;
  const ColumnMetrics* paths = deletes.FindMetrics(DeleteFilePathField().id);
  return paths != nullptr && paths->lower == paths->upper ? paths->lower : std::nullopt;
}

RangeLookup RangesOf(const TableState& state, const DataFile& file) {
  return [&state, &file](int id, const Type& type) {
    return IsLineageField(id) ? ColumnRange()
                              : RangeOfFile(file, state.Spec(file.spec_id), id, type);
  };
}

RangeLookup RangesOf(const TableState& state, const FileVersion& version) {
  return [&state, &version](int id, const Type& type) {
    return PatchedRange(version, RangesOf(state, *version.data)(id, type), id, type);
  };
}

ColumnRange PatchedRange(const FileVersion& version, ColumnRange stored, int field_id,
                         const Type& type) {
  for (const Patch& patch : version.patches) {
    if (!patch.Assigns(field_id)) continue;
    const ColumnRange patched = RangeFromMetrics(*patch.file->FindMetrics(field_id), type);
    if (patch.file->record_count == version.data->record_count && !patch.is_ambiguous()) {
      stored = patched;
    } else {
      stored.Widen(patched);
    }
  }
  return stored;
}

bool MayShareRows(const TableState& state, const DataFile& deletes, const DataFile& data) {
  return std::ranges::all_of(deletes.equality_ids, [&](int id) {
    const FieldRoute* route = state.schema().FindRoute(id);
    if (route == nullptr) return true;
    const Type& type = route->field->type;
    return MayShareValue(RangeOfFile(deletes, {}, id, type), RangeOfFile(data, {}, id, type), type);
  });
}

FileVersions PlanFiles(const TableState& state, const std::optional<Snapshot>& snapshot,
                       const Predicate& predicate, const PatchSet& patches) {
  FileVersions versions;
  DeleteIndex deletes(state);
  for (const DataFilePtr& file : MatchingFiles(state, snapshot, predicate, patches)) {
    if (file->content == Content::kData) {
      versions.push_back({file, {}, patches.Of(*file)});
    } else {
      deletes.Add(file);
    }
  }
  for (FileVersion& version : versions) version.deletes = deletes.For(*version.data);
  SortForReading(state, versions);
  return versions;
}

FileVersions VersionsNotIn(FileVersions versions, const FileVersions& others) {
  std::unordered_set<std::string> identities;
  for (const FileVersion& version : others) identities.insert(version.Identity());
  std::erase_if(versions, [&](const FileVersion& version) {
    return identities.contains(version.Identity());
  });
  return versions;
}

DataFiles LiveFiles(const TableState& state, const std::optional<Snapshot>& snapshot) {
  return MatchingFiles(state, snapshot, {}, {});
}

}  // namespace intarsia
