// Where flushes are thinned, a snapshot expires within seconds, while readers and long calls may
// still use it. So its files are deleted later. Until then a record lists them, and the snapshots.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commit/heartbeat.h"

namespace intarsia {

inline constexpr const char* kExpiredFolder = "expired";
inline constexpr const char* kLeasesFolder = "leases";

struct ExpiredRecord {
  std::vector<Snapshot> snapshots;
  std::vector<std::string> files;  // From the table's folder.
};

std::string EncodeExpiredRecord(const ExpiredRecord& record);
// A damaged record is an empty one, whose files are left to a vacuum.
ExpiredRecord DecodeExpiredRecord(std::string_view text);

// `committed` is the version in which the snapshots expired.
void WriteExpiredRecord(const TableState& committed, const ExpiredRecord& record);

struct ListedRecord {
  std::string name;  // Of the side file.
  int64_t time_ms = 0;
  uint64_t version = 0;

  ExpiredRecord Read(const TableState& state) const;
};

// Oldest first.
std::vector<ListedRecord> ListExpiredRecords(const TableState& state);

// Nobody needs the files of a record from before this time: an hour, or the table's snapshot age if
// that is less, before the oldest call that is still at work began.
int64_t UnneededBeforeMs(const TableState& state);

// Makes a call count for UnneededBeforeMs. It costs a short call no request.
class Lease {
 public:
  explicit Lease(const TableState& state);

  // For a call that relies on a state which has expired already.
  void TakeNow() const { heartbeat_.BeatNow(); }

 private:
  Heartbeat heartbeat_;
};

// Removes the leases of killed processes.
void RemoveLapsedLeases(const TableState& state);

}  // namespace intarsia
