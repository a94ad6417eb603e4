// The files that an operation has written and not yet committed.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include <sys/types.h>
#include "catalog/table_state.h"

namespace intarsia {

// Deletes them when it is destroyed, unless they were kept. Any thread may create and finish files.
// On a disk, some data file is locked for as long as it lives, which an erase looks for.
class StagedFiles {
 public:
  struct NewFile {
    std::string path;
    std::unique_ptr<OutputFile> output;
  };

  explicit StagedFiles(TableStatePtr state);
  ~StagedFiles();
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;

  // `partition_folder` ends in a slash, or is empty. `suffix` is ".parquet" or the like.
  NewFile CreateDataFile(const std::string& partition_folder, std::string_view suffix);
  // The same by Storage::CreateFrom. It has no output if the storage declines.
  NewFile CreateDataFileFrom(const std::string& partition_folder, std::string_view suffix,
                             const InputFile& source, int64_t length);
  // Takes a file that is whole. It is closed later, so that the disk works while we do.
  void Finish(std::unique_ptr<OutputFile> output);
  // These write a whole file and return its path.
  std::string WriteDataFile(const std::string& partition_folder, std::string_view suffix,
                            std::string_view bytes);
  std::string WriteMetadataFile(std::string_view prefix, std::string_view bytes);

  // Files that another process has written and synced for this operation.
  void Adopt(const std::set<std::string>& paths);
  bool Has(const std::string& path) const { return paths_.contains(path); }
  // Whether all of these were made here, and an object store has not been sent any file yet.
  bool AreUnsent(const std::set<std::string>& paths) const;

  // Makes every finished file readable.
  void CloseAll();
  // Makes every finished file, and its name, durable.
  void Sync();

  // These belong to the table now, or may.
  void Keep(const std::set<std::string>& paths);
  // Ignores paths that were not staged here.
  void Discard(const std::set<std::string>& paths);

 private:
  std::string NewDataPath(const std::string& partition_folder, std::string_view suffix);
  void Add(const std::string& path);
  void Close(OutputFile& output);
  NewFile Create(const std::string& path);
  std::string Write(NewFile file, std::string_view bytes);

  TableStatePtr state_;
  std::string name_;
  pid_t process_;
  std::mutex mutex_;
  int64_t count_ = 0;
  bool has_closed_any_ = false;
  std::set<std::string> paths_;
  std::set<std::string> unsynced_folders_;
  std::deque<std::unique_ptr<OutputFile>> open_;
  std::string locked_path_;
  std::unique_ptr<FolderLock> lock_;
};

// Equal for the data files that one operation has made.
std::string MakerOf(const std::string& path);

}  // namespace intarsia
