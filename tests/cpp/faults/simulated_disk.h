// A file system in memory that knows what has been synced, and so what a power cut may take.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>
#include "intarsia/storage.h"

namespace intarsia {

// What becomes of the bytes and names that were not synced.
enum class Unsynced : uint8_t {
  kDropped,    // A power cut.
  kKept,       // Only the process died, so they are still there, and still not synced.
  kTorn,       // A power cut after the system wrote some of them, in any order.
  kOvertaken,  // A power cut after it wrote the newest name alone, which chance would often miss.
};

// A value: copies share nothing that can change. Nothing is durable unless it is synced, not even
// a folder that was made for a file.
class SimulatedDisk {
 public:
  std::optional<FileStatus> Stat(const std::string& path) const;
  std::vector<std::string> List(const std::string& folder) const;
  std::shared_ptr<const std::string> Read(const std::string& path) const;
  // Every file's path, in order.
  std::vector<std::string> Files() const;

  // Makes an empty file and the folders above it, and returns the file's number.
  int Create(const std::string& path);
  void Append(int file, std::string_view bytes);
  void SyncFile(int file);
  // Gives a file another name, which replaces any file of that name.
  void Link(int file, const std::string& path);
  void Delete(const std::string& path);
  void SyncFolder(const std::string& folder);
  void SyncAll();

  // The disk as the next process finds it.
  SimulatedDisk AfterCrash(Unsynced fate, uint64_t seed = 0) const;
  // Equal for disks that nothing can tell apart, not even a crash.
  size_t Fingerprint() const;

 private:
  static constexpr int kFolder = -1;
  static constexpr int kNothing = -2;
  struct File {
    std::shared_ptr<const std::string> bytes;
    size_t hash = 0;
    size_t synced_bytes = 0;
    int64_t modified_ms = 0;
  };
  using Names = std::map<std::string, int>;
  using NameChange = std::pair<std::string, int>;

  static void Apply(const NameChange& change, Names& names);
  void Change(const std::string& path, int file);
  void MakeFolder(const std::string& folder);
  void SetBytes(int file, std::string bytes);

  std::vector<File> files_;
  Names names_ = {{"/", kFolder}};
  Names durable_names_ = names_;
  std::vector<NameChange> unsynced_changes_;
};

}  // namespace intarsia
