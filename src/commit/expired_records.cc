#include "commit/expired_records.h"

#include "base/bytes.h"
#include "base/text.h"
#include "catalog/properties.h"
#include "catalog/side_files.h"

namespace intarsia {
namespace {

constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kLeaseRenewalMs = 2 * kMinuteMs;
constexpr int64_t kLeaseLapseMs = 15 * kMinuteMs;

// The names of records and leases are numbers with dashes between them.
std::optional<int64_t> NumberInName(const std::string& name, size_t place) {
  const std::vector<std::string> parts = Split(name.substr(0, name.find('.')), '-');
  return place < parts.size() ? ParseInteger(parts[place]) : std::nullopt;
}

struct FoundLease {
  std::string path;
  int64_t start_ms = 0;
  bool has_lapsed = false;
};

std::vector<FoundLease> FindLeases(const TableState& state) {
  const std::string folder = SidePath(state, kLeasesFolder);
  std::vector<FoundLease> leases;
  for (const std::string& name : state.storage().List(folder)) {
    const std::string path = Cat(folder, "/", name);
    const auto start_ms = NumberInName(name, 0);
    if (const auto status = start_ms ? state.storage().Stat(path) : std::nullopt)
      leases.push_back({path, *start_ms, status->modified_ms < NowMs() - kLeaseLapseMs});
  }
  return leases;
}

}  // namespace

std::string EncodeExpiredRecord(const ExpiredRecord& record) {
  Json json = {{"snapshots", Json::array()}, {"files", record.files}};
  for (const Snapshot& snapshot : record.snapshots)
    json["snapshots"].push_back(SnapshotToJson(snapshot));
  return Dump(json);
}

ExpiredRecord DecodeExpiredRecord(std::string_view text) {
  try {
    const Json json = ParseJson(text);
    ExpiredRecord record;
    for (const Json& snapshot : GetArray(json, "snapshots"))
      record.snapshots.push_back(SnapshotFromJson(snapshot));
    for (const Json& file : GetArray(json, "files"))
      record.files.push_back(As<std::string>(file, "files"));
    return record;
  } catch (const Malformed&) {
    return {};
  }
}

void WriteExpiredRecord(const TableState& committed, const ExpiredRecord& record) {
  const std::string name = Cat(kExpiredFolder, "/", NowMs(), "-", committed.version(), ".json");
  committed.storage().Replace(SidePath(committed, name), EncodeExpiredRecord(record));
}

ExpiredRecord ListedRecord::Read(const TableState& state) const {
  try {
    return DecodeExpiredRecord(state.storage().ReadAll(SidePath(state, name)));
  } catch (const FileNotFoundError&) {
    return {};
  }
}

std::vector<ListedRecord> ListExpiredRecords(const TableState& state) {
  std::vector<ListedRecord> records;
  if (!HasFlushes(state.metadata())) return records;
  for (const std::string& name : state.storage().List(SidePath(state, kExpiredFolder))) {
    const auto time_ms = NumberInName(name, 0);
    const auto version = NumberInName(name, 1);
    if (time_ms && version)
      records.push_back(
          {Cat(kExpiredFolder, "/", name), *time_ms, static_cast<uint64_t>(*version)});
  }
  std::ranges::sort(records, {}, &ListedRecord::version);
  return records;
}

int64_t UnneededBeforeMs(const TableState& state) {
  constexpr int64_t kHourMs = 60 * kMinuteMs;
  int64_t oldest_ms = NowMs();
  for (const FoundLease& lease : FindLeases(state)) {
    if (!lease.has_lapsed) oldest_ms = std::min(oldest_ms, lease.start_ms);
  }
  return oldest_ms -
         std::min(kHourMs, NumberProperty(state.metadata(), property::kMaxSnapshotAgeMs, kHourMs));
}

Lease::Lease(const TableState& state)
    : heartbeat_(state, Cat(kLeasesFolder, "/", NowMs(), "-", RandomPositiveLong()),
                 kLeaseRenewalMs * 1000, INT64_MAX) {}

void RemoveLapsedLeases(const TableState& state) {
  for (const FoundLease& lease : FindLeases(state)) {
    if (lease.has_lapsed) state.storage().Delete(lease.path);
  }
}

}  // namespace intarsia
