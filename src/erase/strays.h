// The traces of erased rows outside a table's snapshots, and deleting files for good.
#pragma once

#include "erase/traces.h"
#include "intarsia/object_store.h"
#include "intarsia/reports.h"

namespace intarsia {

// A stray may be a killed writer's, or part of a commit that is still to come. So only those go
// that hold the rows or cannot be searched, and none whose writer is seen to be at work.
class Strays {
 public:
  // Lists them, and has `traces` search them and the last values.
  Strays(TableStatePtr state, Traces& traces);

  // Whether an erase has failed after it began to delete.
  bool has_unfinished_erase() const { return !records_.empty(); }
  int64_t unsearchable_count() const { return std::ssize(unsearchable_); }

  // Call it once `traces` has searched the snapshots. Throws UnsupportedError if one that would
  // go may be part of another engine's write.
  void Choose();
  // Whether files of a writer that was at work are still neither committed nor gone.
  bool HasSparedAny() const;
  // Adds files of snapshots that are to expire.
  void Add(const std::set<std::string>& paths);
  // What Delete would.
  std::vector<UnusedFile> Chosen() const;

  // Stores the list, so that another call can finish.
  void Record();
  // Those that are still unused, with the manifests, indexes and folders that tell of them.
  std::vector<UnusedFile> Delete();

 private:
  void Sort(const ListedObject& stray);
  void AddRecorded(const std::vector<std::string>& files);
  bool HoldsErasedRows(const std::string& path) const;
  void DeleteWhatTellsOfThem() const;

  TableStatePtr state_;
  Traces& traces_;
  std::map<std::string, FileStatus> listed_;
  std::vector<std::string> searched_;
  std::vector<std::string> unsearchable_;
  std::set<std::string> committed_;  // Known to have been part of a snapshot.
  std::set<std::string> going_;
  std::vector<std::string> in_flight_;
  std::vector<std::string> records_;
  bool is_resumed_ = false;
};

// Syncs the removal of the records, which name files and so partitions.
void ForgetRecordsForGood(const TableState& state);
// A partition's folder is named after its values.
void RemoveEmptyFolders(const TableState& state);

}  // namespace intarsia
