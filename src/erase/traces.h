// Where the rows of an erase have left traces in a table's snapshots.
#pragma once

#include <map>
#include <set>

#include "erase/erased_rows.h"
#include "series/region.h"

namespace intarsia {

// A file or a snapshot is *tainted* if it holds a trace, or may hold one that cannot be seen. One
// object serves all attempts of a commit, and reads each file once.
class Traces {
 public:
  Traces(const Filter& filter, const TableState& state) : rows_(filter, state) {}

  // A file that belongs to no snapshot. Call Search afterwards.
  void SearchStray(const ParquetFile& file);
  // Brings all else up to date with this version.
  void Search(const TableStatePtr& state);

  const ErasedRows& rows() const { return rows_; }
  // Whether any trace was seen. If none was, nothing is tainted.
  bool any() const { return any_; }
  int64_t current_rows() const { return current_rows_; }
  // The sequence number of the oldest tainted snapshot.
  std::optional<int64_t> first() const { return first_; }
  // The resolved paths of the tainted files and manifests.
  const std::set<std::string>& paths() const { return paths_; }
  // Whether a manifest lists the file as removed, and so shows that it was once committed.
  bool WasRemoved(const std::string& resolved_path) const {
    return removed_.contains(resolved_path);
  }

  bool Taints(const TableState& state, const DataFile& file) const;
  bool HoldsRows(const DataFile& data) const;
  // Whether some of these rows go, or may have a cell that was derived from one that does.
  bool TaintsStray(const TableState& state, const ErasedRows::Group& group) const;
  // The keys of the rows, if the windows of rows that stay may have read them.
  const std::optional<Region>& holes() const { return holes_; }

 private:
  struct CurrentRows {
    int64_t matching = 0;
    RowIndices matching_keys;
    RowIndices other_keys;
  };

  void SearchSnapshot(const Snapshot& snapshot, DeleteLoader& deletes);
  void SearchVersions(const FileVersions& versions, bool nulls_count, DeleteLoader& deletes);
  ErasedRows::Find SearchFile(const ParquetFile& file);
  void Note(const std::string& path, ErasedRows::Find find);
  void FindKeys(const FileVersions& files, DeleteLoader& deletes);
  void CountCurrentRows(DeleteLoader& deletes);
  bool ShowsMatch(const TableState& state, const DataFile& file) const;
  bool TaintsAsRemoved(const TableState& state, const DataFile& file) const;
  bool IsTainted(const TableState& state, const Snapshot& snapshot);
  void FindFirst(const TableState& state);
  void FindHoles(const FileVersions& files, DeleteLoader& deletes);

  ErasedRows rows_;
  std::mutex mutex_;
  std::set<std::string> searched_;  // Manifests, files and patched versions.
  std::set<int64_t> searched_snapshots_;
  std::set<int64_t> unreadable_snapshots_;
  std::map<std::string, DataFilePtr> data_files_;
  std::set<std::string> removed_;
  std::map<std::string, FileVersion> patched_finds_;  // Until their holes are known.
  std::map<std::string, ErasedRows::Find> finds_;
  std::map<std::string, RowIndices> keys_in_;  // By data file, for `keys_known_` keys.
  uint32_t keys_known_ = 0;
  std::map<std::string, CurrentRows> counted_;  // By version, likewise.
  std::map<std::string, bool> manifests_;       // Whether each is tainted.

  bool any_ = false;
  bool cells_may_linger_ = false;  // In dead bytes and patches of rows that stay.
  bool cuts_windows_ = false;
  int64_t current_rows_ = 0;
  std::optional<int64_t> first_;
  std::set<std::string> paths_;
  std::optional<Region> holes_;
  std::string holes_from_;
};

}  // namespace intarsia
