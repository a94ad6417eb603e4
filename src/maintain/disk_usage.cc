#include "maintain/disk_usage.h"

#include <algorithm>
#include <atomic>

#include "catalog/properties.h"
#include "catalog/side_files.h"
#include "commit/expired_records.h"
#include "commit/overtaking.h"
#include "maintain/reachable_files.h"
#include "maintain/tags.h"
#include "maintain/vacuum.h"
#include "parquet/extension.h"
#include "patch/patch_set.h"
#include "scan/delete_loader.h"
#include "storage/paths.h"
#include "storage/requests.h"
#include "storage/tree.h"
#include "write/rewriter.h"

namespace intarsia {
namespace {

// Each listed file is counted by the first part that claims it.
class UncountedFiles {
 public:
  UncountedFiles(Storage& storage, const std::vector<ListedObject>& listed) : storage_(storage) {
    for (const auto& [path, status] : listed) {
      if (!status.is_folder && !IsLink(storage, path))
        sizes_[storage.Canonical(OwnerOf(path))] += status.size_bytes;
    }
  }

  int64_t Claim(const std::string& path) {
    const auto found = sizes_.extract(storage_.Canonical(path));
    return found ? found.mapped() : 0;
  }

  int64_t ClaimWhere(const std::function<bool(const std::string&)>& test) {
    int64_t bytes = 0;
    std::erase_if(sizes_, [&](const auto& file) {
      if (!test(file.first)) return false;
      bytes += file.second;
      return true;
    });
    return bytes;
  }

 private:
  Storage& storage_;
  std::map<std::string, int64_t> sizes_;
};

DataFiles FilesWithPatches(const TableState& state, const std::optional<Snapshot>& snapshot) {
  DataFiles files = LiveFiles(state, snapshot);
  if (snapshot && !HasLostPatches(state, *snapshot))
    std::ranges::move(LiveFiles(state, PatchSnapshotOf(state, *snapshot)),
                      std::back_inserter(files));
  return files;
}

void CountLiveFiles(const TableState& state, UncountedFiles& uncounted, DiskUsage& usage) {
  std::vector<std::pair<DataFilePtr, int64_t>> wasteful;
  for (const DataFilePtr& file : FilesWithPatches(state, state.current_snapshot())) {
    const int64_t bytes = uncounted.Claim(state.Resolve(file->path));
    usage.live_bytes += bytes;
    if (bytes > 0 && file->content == Content::kData && !PatchedFile(*file) &&
        MayHoldDeadBytes(state.schema(), *file))
      wasteful.emplace_back(file, bytes);
  }
  std::atomic<int64_t> dead_bytes = 0;
  ForEachRequest(state.storage(), wasteful.size(), [&](size_t i) {
    const auto& [file, bytes] = wasteful[i];
    const int64_t replaced =
        file->path.ends_with(kAmendedSuffix) ? DeadBytesOf(*OpenParquet(state, *file)) : 0;
    dead_bytes += std::min(bytes, replaced + DroppedBytesOf(state.schema(), *file));
  });
  usage.dead_bytes = dead_bytes;
  usage.live_bytes -= usage.dead_bytes;
}

void CountTags(const TableState& state, UncountedFiles& uncounted, DiskUsage& usage) {
  std::multimap<int64_t, std::pair<std::string, Snapshot>, std::greater<>> newest_first;
  for (const auto& [name, ref] : state.metadata().refs) {
    const auto snapshot = state.metadata().FindSnapshot(ref.snapshot_id);
    if (snapshot && name != kMainBranch && !IsReservedRef(name))
      newest_first.emplace(PlaceOf(*snapshot), std::pair(name, *snapshot));
  }
  for (const auto& [place, tag] : newest_first) {
    int64_t& bytes = usage.tag_bytes[tag.first];
    for (const DataFilePtr& file : FilesWithPatches(state, tag.second))
      bytes += uncounted.Claim(state.Resolve(file->path));
  }
}

DiskUsage Measure(const TableStatePtr& state, const std::vector<ListedObject>& listed,
                  const std::vector<ListedObject>& strays) {
  Storage& storage = state->storage();
  UncountedFiles uncounted(storage, listed);
  DiskUsage usage{.version = state->version()};
  usage.total_bytes = UncountedFiles(uncounted).ClaimWhere([](const auto&) { return true; });
  CountLiveFiles(*state, uncounted, usage);
  CountTags(*state, uncounted, usage);
  for (const ListedObject& stray : strays) usage.stray_bytes += uncounted.Claim(OwnerOf(stray.url));

  const std::string root = storage.Canonical(state->root());
  usage.metadata_bytes = uncounted.ClaimWhere([&](const std::string& path) {
    return IsInside(path, root + "/metadata") || IsInside(path, Cat(root, "/", kSideFolder));
  });
  std::set<std::string> kept =
      ReachableFiles(*state, state->metadata().AllSnapshots(), OnUnreadable::kSkip);
  for (const ListedRecord& record : ListExpiredRecords(*state)) {
    for (const std::string& file : record.Read(*state).files) kept.insert(Cat(root, "/", file));
  }
  for (const std::string& path : kept)
    (path.ends_with(".avro") ? usage.metadata_bytes : usage.history_bytes) += uncounted.Claim(path);
  usage.other_bytes = uncounted.ClaimWhere([](const auto&) { return true; });

  const Message expiry = Call("expire_snapshots");
  usage.freed_by = {{"live", Cat(Call("delete_where"), ", then ", expiry)},
                    {"dead", Cat(Call("optimize"), ", then ", expiry)},
                    {"history", expiry},
                    {"tags", Cat(Call("drop_tag"), ", then ", expiry)},
                    {"metadata", expiry},
                    {"strays", Call("vacuum", "apply", "True")}};
  return usage;
}

}  // namespace

DiskUsage DiskUsageOf(const TableState& held) {
  std::vector<ListedObject> listed;
  ListTree(held.storage(), held.storage().Canonical(held.root()), listed);
  return OnNewest(held, [&](TableStatePtr state) {
    const std::vector<ListedObject> strays = FindUnused(state, Thinned::kSpare);
    return Measure(state, listed, strays);
  });
}

}  // namespace intarsia
