#include "catalog/old_versions.h"

#include "base/clock.h"
#include "catalog/metadata_folder.h"
#include "catalog/properties.h"
#include "storage/paths.h"

namespace intarsia {
namespace {

constexpr int64_t kUsualKeptVersions = 100;
constexpr int64_t kFewestKeptVersions = 10;
constexpr int64_t kLongestCommitMs = int64_t{10} * 60 * 1000;

int64_t LogLimit(const TableMetadata& metadata) {
  return std::max<int64_t>(
      1, NumberProperty(metadata, property::kPreviousVersions, kUsualKeptVersions));
}

bool PrunesVersions(const TableMetadata& metadata) {
  const bool is_ours = metadata.Property(property::kFormatVersion).has_value();
  return FlagProperty(metadata, property::kDeleteOldMetadata, is_ours);
}

uint64_t OldestKeptVersion(const StoredTable& newest) {
  const TableMetadata& metadata = *newest.metadata;
  const int64_t logged = std::ssize(metadata.metadata_log);
  const bool was_cut_by_expiry = logged < LogLimit(metadata);
  const int64_t kept =
      std::max(was_cut_by_expiry ? kFewestKeptVersions : kUsualKeptVersions, logged);
  return newest.version - std::min<uint64_t>(kept, newest.version);
}

// A writer that has found its base to be the newest version may stall, and then create the next one
// in the hole that pruning has left. So the name of a young file is freed only if no commit is
// under way, which a disk's lock shows.
class Pruner {
 public:
  Pruner(Storage& storage, std::string folder) : storage_(storage), folder_(std::move(folder)) {}

  bool Delete(const VersionFile& file) {
    if (file.status.modified_ms > NowMs() - kLongestCommitMs && !IsQuiet()) return false;
    storage_.Delete(file.path);
    return true;
  }

  // With no lock, the names stay and the bytes go.
  void EmptyBelow(uint64_t end) {
    for (uint64_t version = end - 1; !HasLock() && version > 0; --version) {
      const std::string path = MetadataPath(folder_, version);
      if (storage_.Stat(path).value_or(FileStatus()).size_bytes == 0) return;
      storage_.Replace(path, "");
    }
  }

 private:
  bool HasLock() const {
    return !storage_.traits().lacks_locks && !storage_.FailedWritesMayLandLater();
  }

  // Whoever starts to commit after this moment sees the newest version.
  bool IsQuiet() {
    was_quiet_ = was_quiet_ || (HasLock() && storage_.TryLock(folder_, LockMode::kExclusive));
    return was_quiet_;
  }

  Storage& storage_;
  std::string folder_;
  bool was_quiet_ = false;
};

}  // namespace

void LogPreviousVersion(TableMetadata& next, const StoredTable& base) {
  const int64_t time_ms = base.metadata->last_updated_ms;
  const Json entry = {{"timestamp-ms", time_ms}, {"metadata-file", base.metadata_location}};
  MetadataItems& log = next.metadata_log;
  log.push_back({time_ms, JsonText(Dump(entry))});
  int64_t kept = LogLimit(next);
  // A version whose snapshot has expired can no longer be read, and its file is a large one.
  const bool expires = next.snapshot_log.size() < base.metadata->snapshot_log.size();
  if (expires && !next.snapshot_log.empty() && PrunesVersions(next) &&
      !next.Property(property::kPreviousVersions)) {
    const auto is_readable = [&](const MetadataItem& item) {
      return item.id >= next.snapshot_log.front().id;
    };
    kept = std::clamp<int64_t>(std::ranges::count_if(log, is_readable), kFewestKeptVersions, kept);
  }
  log.erase(log.begin(), log.end() - std::min(kept, std::ssize(log)));
}

// Oldest first, so that there is never a gap above a version that is kept.
uint64_t PruneOldVersions(Storage& storage, const StoredTable& newest,
                          std::optional<uint64_t> oldest) {
  if (newest.other_catalog || !PrunesVersions(*newest.metadata)) return oldest.value_or(1);
  const std::string folder = ParentOf(newest.metadata_location);
  const uint64_t end = OldestKeptVersion(newest);
  Pruner pruner(storage, folder);
  if (!oldest) {
    const MetadataListing listing(storage, folder);
    for (const MetadataName& name : listing.files()) {
      const std::string path = listing.PathOf(name);
      if (name.version >= end) return name.version;
      if (pruner.Delete({path, storage.Stat(path).value_or(FileStatus())})) continue;
      pruner.EmptyBelow(end);
      return name.version;
    }
    return 1;
  }
  for (; *oldest < end; ++*oldest) {
    const auto file = FindVersionFile(storage, folder, *oldest);
    if (!file || pruner.Delete(*file)) continue;
    pruner.EmptyBelow(end);
    break;
  }
  return *oldest;
}

std::optional<std::string> ReadUnlessPruned(Storage& storage, const std::string& path) {
  try {
    std::string text = ReadMetadataText(storage, path);
    return text.empty() ? std::nullopt : std::optional(std::move(text));
  } catch (const FileNotFoundError&) {
    return std::nullopt;
  }
}

}  // namespace intarsia
