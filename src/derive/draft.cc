#include "derive/draft.h"

#include <algorithm>

#include "patch/patch_set.h"

namespace intarsia {
namespace {

bool IsAmong(const DataFiles& files, const DataFile& file) {
  return std::ranges::any_of(
      files, [&](const DataFilePtr& other) { return other->Identity() == file.Identity(); });
}

DataFiles PatchFilesOf(const FileVersion& version) {
  DataFiles files;
  for (const Patch& patch : version.patches) files.push_back(patch.file);
  return files;
}

void AddThoseNotIn(const DataFiles& files, const DataFiles& others, DataFiles& out) {
  std::ranges::copy_if(files, std::back_inserter(out), [&](const DataFilePtr& file) {
    return file->content != Content::kEqualityDeletes && !IsAmong(others, *file);
  });
}

}  // namespace

const Draft::Entry* Draft::Find(const FileVersion& version) const {
  const auto found = by_path_.find(version.data->path);
  return found == by_path_.end() ? nullptr : &entries_[found->second];
}

Draft::Entry& Draft::Touch(const FileVersion& version) {
  const auto [place, is_new] = by_path_.try_emplace(version.data->path, entries_.size());
  if (is_new) entries_.push_back({version, version});
  return entries_[place->second];
}

FileVersion Draft::Stage(const DataFilePtr& file, bool holds_new_rows) {
  // Of rows that share a key, its own are to count as the latest.
  DataFile numbered = *file;
  numbered.sequence_number = base_->metadata().last_sequence_number + 1;
  FileVersion version{std::make_shared<const DataFile>(std::move(numbered))};
  Touch(version) = {std::nullopt, version, file, holds_new_rows};
  return version;
}

void Draft::Insert(const DataFiles& files) {
  for (const DataFilePtr& file : files) Stage(file, /*holds_new_rows=*/true);
}

FileVersions Draft::Apply(const FileVersion& version, const FileChanges& changes) {
  if (!changes.removed.empty()) {
    Touch(version).now.reset();
    FileVersions successors;
    for (const DataFilePtr& file : changes.added)
      successors.push_back(Stage(file, HoldsNewRows(version)));
    return successors;
  }
  if (changes.added.empty() && changes.added_patches.empty() && changes.dropped_patches.empty())
    return {version};
  FileVersion next = version;
  std::erase_if(next.deletes,
                [&](const DataFilePtr& file) { return IsAmong(changes.superseded, *file); });
  std::ranges::copy(changes.added, std::back_inserter(next.deletes));
  std::erase_if(next.patches,
                [&](const Patch& patch) { return IsAmong(changes.dropped_patches, *patch.file); });
  // One that has a sequence number is what is left of an older one.
  for (const DataFilePtr& file : changes.added_patches) {
    const auto later = std::ranges::find_if(next.patches, [&](const Patch& patch) {
      return patch.file->sequence_number.value_or(INT64_MAX) >
             file->sequence_number.value_or(INT64_MAX);
    });
    next.patches.insert(later, {file});
  }
  Touch(version).now = next;
  return {next};
}

void Draft::DeleteEqual(const DataFilePtr& file) {
  for (const FileVersion& version : Plan()) {
    if (!IsStaged(version) && MayShareRows(*base_, *file, *version.data))
      Apply(version, {.added = {file}});
  }
}

FileVersions Draft::Plan(const Predicate& predicate) const {
  FileVersions versions = PlanFiles(*base_, from_, predicate);
  std::erase_if(versions, [&](const FileVersion& version) { return IsTouched(version); });
  for (const Entry& entry : entries_) {
    if (entry.now && predicate.MayMatch(RangesOf(*base_, *entry.now)))
      versions.push_back(*entry.now);
  }
  return versions;
}

FileVersions Draft::Touched() const { return TouchedByEither(*this); }

bool Draft::IsTouched(const FileVersion& version) const { return Find(version) != nullptr; }

bool Draft::IsStaged(const FileVersion& version) const {
  return IsTouched(version) && Find(version)->staged;
}

bool Draft::HoldsNewRows(const FileVersion& version) const {
  return IsTouched(version) && Find(version)->holds_new_rows;
}

std::vector<size_t> Draft::StagedPatches(const FileVersion& version) const {
  const Entry* entry = Find(version);
  if (entry == nullptr) return {};
  const DataFiles before = entry->before ? PatchFilesOf(*entry->before) : DataFiles();
  std::vector<size_t> staged;
  for (size_t i = 0; i < version.patches.size(); ++i) {
    const DataFile& patch = *version.patches[i].file;
    if (!patch.sequence_number && !IsAmong(before, patch)) staged.push_back(i);
  }
  return staged;
}

DataFiles Draft::NewRowFiles() const {
  DataFiles files;
  for (const Entry& entry : entries_) {
    if (entry.now && entry.holds_new_rows) files.push_back(entry.staged);
  }
  return files;
}

FileChanges Draft::OtherChanges() const {
  FileChanges changes;
  for (const auto& [before, now, staged, holds_new_rows] : entries_) {
    if (before && !now) changes.removed.push_back(*before);
    if (staged && now && !holds_new_rows) changes.added.push_back(staged);
    if (!before || !now) continue;
    AddThoseNotIn(now->deletes, before->deletes, changes.added);
    AddThoseNotIn(before->deletes, now->deletes, changes.superseded);
    AddThoseNotIn(PatchFilesOf(*now), PatchFilesOf(*before), changes.added_patches);
    AddThoseNotIn(PatchFilesOf(*before), PatchFilesOf(*now), changes.dropped_patches);
  }
  return changes;
}

// This draft's versions of the files that either has touched.
FileVersions Draft::TouchedByEither(const Draft& other) const {
  FileVersions versions;
  for (const Entry& entry : entries_) {
    if (entry.now) versions.push_back(*entry.now);
  }
  for (const Entry& entry : other.entries_) {
    if (entry.before && !IsTouched(*entry.before)) versions.push_back(*entry.before);
  }
  return versions;
}

std::pair<FileVersions, FileVersions> Draft::Differences(const Draft& a, const Draft& b) {
  const bool start_alike = a.from_ && b.from_ ? a.from_->id == b.from_->id : !a.from_ && !b.from_;
  const FileVersions of_a = start_alike ? a.TouchedByEither(b) : a.Plan();
  const FileVersions of_b = start_alike ? b.TouchedByEither(a) : b.Plan();
  return {VersionsNotIn(of_a, of_b), VersionsNotIn(of_b, of_a)};
}

}  // namespace intarsia
