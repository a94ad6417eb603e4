// The files that a state would have after changes that are not yet committed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scan/file_changes.h"

namespace intarsia {

// A value. A file that is *staged* is in the draft, and not in the snapshot.
class Draft {
 public:
  explicit Draft(TableStatePtr base) : base_(std::move(base)), from_(base_->current_snapshot()) {}
  Draft(TableStatePtr base, Snapshot from) : base_(std::move(base)), from_(std::move(from)) {}

  void Insert(const DataFiles& files);
  // `changes` are of that version alone. Returns what has become of it.
  FileVersions Apply(const FileVersion& version, const FileChanges& changes);
  // An equality delete, which spares staged files.
  void DeleteEqual(const DataFilePtr& file);

  const TableStatePtr& base() const { return base_; }
  FileVersions Plan(const Predicate& predicate = {}) const;
  // The versions that are not as they were in the snapshot.
  FileVersions Touched() const;
  bool IsTouched(const FileVersion& version) const;
  bool IsStaged(const FileVersion& version) const;
  bool HoldsNewRows(const FileVersion& version) const;
  // The version's patches that set cells in this draft.
  std::vector<size_t> StagedPatches(const FileVersion& version) const;

  // All changes together: the files of new rows, and the rest but for equality deletes. No staged
  // file may have patches or deletes by then.
  DataFiles NewRowFiles() const;
  FileChanges OtherChanges() const;

  // The versions that only `a` has, and those that only `b` has.
  static std::pair<FileVersions, FileVersions> Differences(const Draft& a, const Draft& b);

 private:
  struct Entry {
    std::optional<FileVersion> before;
    std::optional<FileVersion> now;
    DataFilePtr staged;  // As it is to be committed.
    bool holds_new_rows = false;
  };

  const Entry* Find(const FileVersion& version) const;
  Entry& Touch(const FileVersion& version);
  FileVersion Stage(const DataFilePtr& file, bool holds_new_rows);
  FileVersions TouchedByEither(const Draft& other) const;

  TableStatePtr base_;
  std::optional<Snapshot> from_;
  std::vector<Entry> entries_;
  std::map<std::string, size_t> by_path_;
};

}  // namespace intarsia
