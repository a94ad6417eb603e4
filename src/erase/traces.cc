#include "erase/traces.h"

#include <algorithm>

#include <ranges>
#include "base/parallel.h"
#include "catalog/format_gate.h"
#include "commit/overtaking.h"
#include "derive/marks.h"
#include "keys/key_codec.h"
#include "maintain/reachable_files.h"
#include "maintain/tags.h"
#include "parquet/extension.h"
#include "patch/patch_set.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

using Find = ErasedRows::Find;

// Whether a window of a row that stays may have read one that goes.
bool MayCutWindows(const ErasedRows& rows, const TableState& state) {
  return state.key() && HasReaderFeature(state.metadata(), kDerivedFeature) &&
         !rows.IsOn(state.key()->entities());
}

bool IsNamed(const TableMetadata& metadata, const Snapshot& snapshot) {
  return std::ranges::any_of(metadata.refs, [&](const auto& ref) {
    return ref.second.snapshot_id == snapshot.id && !IsReservedRef(ref.first);
  });
}

// What the manifest shows of the row that has this bound of the column.
RangeLookup RowAtBound(const RangeLookup& ranges, const DataFile& file, int column_id,
                       Value ColumnRange::* bound) {
  return [=, &file](int id, const Type& type) {
    const ColumnMetrics* metrics = file.FindMetrics(id);
    if (id != column_id || !metrics->lower || !metrics->upper) return ranges(id, type);
    const Value value = RangeFromMetrics(*metrics, type).*bound;
    return ColumnRange{.may_be_null = false, .may_be_nan = false, .lower = value, .upper = value};
  };
}

}  // namespace

void Traces::Note(const std::string& path, Find find) {
  const std::scoped_lock lock(mutex_);
  if (find != Find::kNothing) finds_[path] = std::max(finds_[path], find);
}

Find Traces::SearchFile(const ParquetFile& file) {
  const auto has = [&](const Field& column) { return file.FindColumn(column.id).has_value(); };
  Find best = Find::kNothing;
  // Nulls in place of the columns that it lacks might match, although the rows do not.
  if (!std::ranges::all_of(rows_.columns(), has)) return best;
  for (size_t group = 0; group < file.groups().size(); ++group)
    best = std::max(best, rows_.Search(ErasedRows::In(file, group), /*nulls_count=*/true));
  return best;
}

void Traces::SearchStray(const ParquetFile& file) { Note(file.path(), SearchFile(file)); }

void Traces::SearchVersions(const FileVersions& versions, bool nulls_count, DeleteLoader& deletes) {
  const auto search = [&](const FileReader& reader, size_t, size_t group) {
    const Find find = rows_.Search(rows_.In(reader, group), nulls_count);
    Note(reader.version().data->path, find);
    if (find != Find::kValues || reader.version().patches.empty()) return;
    const std::scoped_lock lock(mutex_);
    patched_finds_.try_emplace(reader.version().Identity(), reader.version());
  };
  ForEachGroup(versions, deletes, rows_.predicate(), search);
}

// Data files are searched as they are stored, deleted rows too, and then as they are patched.
void Traces::SearchSnapshot(const Snapshot& snapshot, DeleteLoader& deletes) {
  const TableState& state = deletes.state();
  std::set<std::string> met;
  const auto is_new = [&](const std::string& name) {
    return !searched_.contains(name) && met.insert(name).second;
  };
  FileVersions versions;
  DataFiles others;
  for (const ManifestFile& manifest : state.Manifests(snapshot)) {
    const auto entries = is_new(manifest.path) ? state.Entries(manifest) : nullptr;
    for (const auto& [status, file] : entries ? *entries : ManifestEntries()) {
      const bool is_removed = status == EntryStatus::kDeleted;
      if (is_removed) removed_.insert(state.Resolve(file->path));
      if (is_removed || file->content == Content::kPositionDeletes) {
        if (ShowsMatch(state, *file)) Note(manifest.path, Find::kValues);
      } else if (is_new(file->path)) {
        const bool is_data = file->content == Content::kData && !IsPatchSnapshot(snapshot);
        is_data ? versions.push_back({data_files_[file->path] = file}) : others.push_back(file);
      }
    }
  }
  if (!IsPatchSnapshot(snapshot) && !rows_.IsOn(state.KeyColumns()) &&
      HasLivePatches(PatchSnapshotOf(state, snapshot))) {
    for (FileVersion& version : PlanFiles(state, snapshot, rows_.predicate())) {
      version.deletes.clear();
      if (!version.patches.empty() && is_new(version.Identity())) versions.push_back(version);
    }
  }
  const auto schema = snapshot.id == state.metadata().current_snapshot_id() || !snapshot.schema_id
                          ? state.shared_schema()
                          : state.metadata().FindSchema(*snapshot.schema_id);
  SearchVersions(versions, schema && rows_.HasTestedColumns(*schema), deletes);
  ParallelFor(others.size(), [&](size_t i) {
    if (rows_.predicate().MayMatch(RangesOf(state, *others[i])))
      Note(others[i]->path, SearchFile(*OpenParquet(state, *others[i])));
  });
  searched_.merge(met);
}

bool Traces::ShowsMatch(const TableState& state, const DataFile& file) const {
  const Predicate& predicate = rows_.predicate();
  const RangeLookup ranges = [all = RangesOf(state, file)](int id, const Type& type) {
    const ColumnRange range = all(id, type);
    return range.may_be_value ? range : ColumnRange();  // A null is no trace.
  };
  return predicate.MatchesAll(ranges) ||
         std::ranges::any_of(file.metrics, [&](const ColumnMetrics& column) {
           const auto at = std::bind_front(RowAtBound, ranges, std::cref(file), column.field_id);
           return predicate.MatchesAll(at(&ColumnRange::lower)) ||
                  predicate.MatchesAll(at(&ColumnRange::upper));
         });
}

void Traces::FindKeys(const FileVersions& files, DeleteLoader& deletes) {
  if (std::exchange(keys_known_, rows_.key_count()) != rows_.key_count()) {
    keys_in_.clear();
    counted_.clear();
  }
  FileVersions unread = keys_known_ == 0 ? FileVersions() : files;
  std::erase_if(unread,
                [&](const FileVersion& file) { return keys_in_.contains(file.data->path); });
  std::vector<RowIndices> found(unread.size());
  ForEachGroup(unread, deletes, {}, [&](const FileReader& reader, size_t file, size_t group) {
    RowIndices keys = rows_.KeysOf(rows_.In(reader, group));
    std::erase(keys, ByteDictionary::kAbsent);
    const std::scoped_lock lock(mutex_);
    std::ranges::copy(keys, std::back_inserter(found[file]));
  });
  for (size_t i = 0; i < unread.size(); ++i) keys_in_[unread[i].data->path] = std::move(found[i]);
}

void Traces::CountCurrentRows(DeleteLoader& deletes) {
  const TableState& state = deletes.state();
  RowIndices matching_keys;
  RowIndices other_keys;
  current_rows_ = 0;
  for (const FileVersion& version : PlanFiles(state, state.current_snapshot())) {
    const auto keys = keys_in_.find(version.data->path);
    if (!finds_.contains(version.data->path) && (keys == keys_in_.end() || keys->second.empty()))
      continue;
    CurrentRows rows;
    const auto count = [&](const FileReader& reader, size_t, size_t group) {
      const RowIndices live = RowsExcept(reader.group(group).rows, reader.DeletedRows(group));
      const RowIndices matching = IntersectionOf(live, rows_.Matching(rows_.In(reader, group)));
      const RowIndices codes = rows_.KeysOf(rows_.In(reader, group));
      const std::scoped_lock lock(mutex_);
      rows.matching += std::ssize(matching);
      for (const uint32_t row : live) {
        if (codes[row] == ByteDictionary::kAbsent) continue;
        (std::ranges::binary_search(matching, row) ? rows.matching_keys : rows.other_keys)
            .push_back(codes[row]);
      }
    };
    if (!counted_.contains(version.Identity())) {
      ForEachGroup({version}, deletes, rows_.goes_by_key() ? Predicate() : rows_.predicate(),
                   count);
      counted_[version.Identity()] = std::move(rows);
    }
    const CurrentRows& counted = counted_[version.Identity()];
    current_rows_ += counted.matching;
    std::ranges::copy(counted.matching_keys, std::back_inserter(matching_keys));
    std::ranges::copy(counted.other_keys, std::back_inserter(other_keys));
  }
  rows_.Settle(matching_keys, other_keys);
}

bool Traces::HoldsRows(const DataFile& data) const {
  const auto find = finds_.find(data.path);
  if (find != finds_.end() && find->second == Find::kValues) return true;
  const auto keys = keys_in_.find(data.path);
  if (keys == keys_in_.end() || keys->second.empty()) return find != finds_.end();
  return std::ranges::any_of(keys->second, [&](uint32_t key) { return !rows_.Stays(key); });
}

bool Traces::Taints(const TableState& state, const DataFile& file) const {
  if (file.content == Content::kPositionDeletes) return ShowsMatch(state, file);
  // It may name the rows by any of their columns.
  if (file.content == Content::kEqualityDeletes) return true;
  // A dropped column may have been a lag.
  return HoldsRows(file) || (cuts_windows_ && DroppedBytesOf(state.schema(), file) > 0) ||
         (cells_may_linger_ && (file.path.ends_with(kAmendedSuffix) || PatchedFile(file)));
}

bool Traces::TaintsStray(const TableState& state, const ErasedRows::Group& group) const {
  if (!rows_.Going(group).empty()) return true;
  if (!holes_) return false;
  const Fields entities = KeyShape(*state.key()).entities;
  Arrays columns;
  for (const Field& field : entities) columns.push_back(group.column(field));
  return std::ranges::any_of(holes_->Find(*EncodeSortable(entities, columns, group.rows)),
                             [](uint32_t entity) { return entity != ByteDictionary::kAbsent; });
}

bool Traces::TaintsAsRemoved(const TableState& state, const DataFile& file) const {
  if (ShowsMatch(state, file)) return true;
  if (file.metrics.empty()) return false;
  if (searched_.contains(file.path)) return Taints(state, file);
  return cells_may_linger_ || rows_.predicate().MayMatch(RangesOf(state, file));
}

bool Traces::IsTainted(const TableState& state, const Snapshot& snapshot) {
  if (unreadable_snapshots_.contains(snapshot.id)) return true;
  bool is_tainted = false;
  for (const ManifestFile& manifest : state.Manifests(snapshot)) {
    if (!manifests_.contains(manifest.path)) {
      bool holds_any = false;
      const ManifestEntriesPtr entries = state.Entries(manifest);
      for (const auto& [status, file] : *entries) {
        const bool is_live = status != EntryStatus::kDeleted;
        if (!(is_live ? Taints(state, *file) : TaintsAsRemoved(state, *file))) continue;
        holds_any = true;
        if (is_live) paths_.insert(state.Resolve(file->path));
      }
      if (holds_any) paths_.insert(state.Resolve(manifest.path));
      manifests_[manifest.path] = holds_any;
    }
    is_tainted = is_tainted || manifests_[manifest.path];
  }
  return is_tainted;
}

void Traces::FindFirst(const TableState& state) {
  std::vector<Snapshot> snapshots = state.metadata().AllSnapshots();
  std::ranges::sort(snapshots, {}, &Snapshot::sequence_number);
  std::set<std::string> current;
  for (const DataFilePtr& file : LiveFiles(state, state.current_snapshot()))
    current.insert(file->path);
  // With no key, any file that has been replaced may hold the rows with the values they had then.
  const auto may_hide_rows = [&](const Snapshot& snapshot) {
    return state.KeyColumns().empty() && !IsPatchSnapshot(snapshot) &&
           std::ranges::any_of(LiveFiles(state, snapshot), [&](const DataFilePtr& file) {
             return file->content == Content::kData && !current.contains(file->path);
           });
  };
  for (const Snapshot& snapshot : snapshots) {
    const bool is_tainted = IsTainted(state, snapshot);  // It also lists the files.
    if (!first_ && (is_tainted || may_hide_rows(snapshot))) first_ = snapshot.sequence_number;
  }
  // After a rollback, a state's patches can lie in a later snapshot.
  for (const Snapshot& snapshot : std::views::reverse(snapshots)) {
    if (!first_ || snapshot.sequence_number >= first_ || IsPatchSnapshot(snapshot)) continue;
    const auto patches = PatchSnapshotOf(state, snapshot);
    if (patches && patches->sequence_number >= first_) first_ = snapshot.sequence_number;
  }
}

void Traces::FindHoles(const FileVersions& files, DeleteLoader& deletes) {
  FileVersions holders = files;
  std::erase_if(holders, [&](const FileVersion& file) { return !HoldsRows(*file.data); });
  std::string from = Cat(rows_.revision());
  for (const FileVersion& file : holders) from += file.data->path;
  if (from == holes_from_ && patched_finds_.empty()) return;
  for (const auto& [identity, version] : std::exchange(patched_finds_, {}))
    holders.push_back(version);
  const KeyShape shape(*deletes.state().key());
  Region::Builder region(shape);
  // A later search may no longer have the snapshots in which the rows were found.
  if (holes_) holes_->AddTo(region);
  ForEachGroup(holders, deletes, {}, [&](const FileReader& reader, size_t, size_t group) {
    RowIndices rows = rows_.Going(rows_.In(reader, group));
    if (rows.empty()) return;
    const Arrays key = reader.Columns(group, shape.fields());
    if (const auto whole = RowsWithoutNulls(key, key.size())) rows = IntersectionOf(rows, *whole);
    AddKeys(shape, reader, group, rows, region);
  });
  holes_.emplace(std::move(region).Build());
  if (holes_->empty()) holes_.reset();
  holes_from_ = std::move(from);
}

void Traces::Search(const TableStatePtr& state) {
  rows_.CheckStillFits(*state);
  const size_t finds_before = finds_.size();
  const int64_t revision_before = rows_.revision();
  DeleteLoader deletes(state);
  std::vector<Snapshot> readable;
  std::vector<Snapshot> all = state->metadata().AllSnapshots();
  // A file is searched once, so first in the state with the most columns.
  std::ranges::stable_partition(all, [&](const Snapshot& snapshot) {
    return snapshot.id != state->metadata().current_snapshot_id();
  });
  for (const Snapshot& snapshot : std::views::reverse(all)) {
    try {
      if (!searched_snapshots_.contains(snapshot.id)) SearchSnapshot(snapshot, deletes);
    } catch (const CorruptTableError& error) {
      if (IsNamed(state->metadata(), snapshot) || OvertakenBy(*state, error)) throw;
      unreadable_snapshots_.insert(snapshot.id);
    } catch (const SchemaMismatchError&) {  // An old value that a retyped column cannot hold.
      if (IsNamed(state->metadata(), snapshot)) throw;
      unreadable_snapshots_.insert(snapshot.id);
    }
    searched_snapshots_.insert(snapshot.id);
    if (!unreadable_snapshots_.contains(snapshot.id)) readable.push_back(snapshot);
  }

  const bool cut_windows = std::exchange(cuts_windows_, MayCutWindows(rows_, *state));
  FileVersions files;
  if (rows_.goes_by_key() || cuts_windows_) {
    const auto kept = ReachableFiles(*state, readable, OnUnreadable::kThrow);
    for (const auto& [path, file] : data_files_) {
      if (kept.contains(state->Resolve(path))) files.push_back({file});
    }
  }
  FindKeys(files, deletes);
  CountCurrentRows(deletes);

  any_ = any_ || current_rows_ > 0 ||
         std::ranges::any_of(finds_, [](const auto& find) { return find.second == Find::kValues; });
  for (uint32_t key = 0; key < rows_.key_count() && !any_; ++key) any_ = !rows_.Stays(key);
  first_.reset();
  if (!any_) return;
  cells_may_linger_ = cuts_windows_ || !rows_.IsOn(state->KeyColumns());
  if (finds_.size() != finds_before || rows_.revision() != revision_before ||
      cut_windows != cuts_windows_)
    manifests_.clear();
  FindFirst(*state);
  if (cuts_windows_) FindHoles(files, deletes);
}

}  // namespace intarsia
