#include "maintain/reachable_files.h"

#include <mutex>

#include <algorithm>
#include "catalog/properties.h"
#include "maintain/shared_folder.h"
#include "storage/requests.h"

namespace intarsia {

namespace {

void AddStatisticsFiles(const TableState& state, const std::vector<Snapshot>& snapshots,
                        std::set<std::string>& paths) {
  for (const auto& [key, text] : state.metadata().other_members) {
    if (key != "statistics" && key != "partition-statistics") continue;
    WhileReading("metadata file", state.metadata().file, [&] {
      for (const Json& file : text.Parse()) {
        if (std::ranges::count(snapshots, Get<int64_t>(file, "snapshot-id"), &Snapshot::id) > 0) {
          paths.insert(state.Resolve(Get<std::string>(file, "statistics-path")));
        }
      }
    });
  }
}

}  // namespace

std::set<std::string> ReachableFiles(const TableState& state,
                                     const std::vector<Snapshot>& snapshots,
                                     OnUnreadable on_unreadable) {
  std::mutex mutex;
  std::set<std::string> paths;
  const auto add = [&](const std::string& recorded) {
    std::string path = state.Resolve(recorded);
    const std::scoped_lock lock(mutex);
    return paths.insert(std::move(path)).second;
  };
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const CorruptTableError&) {
      if (on_unreadable == OnUnreadable::kThrow) throw;
    }
  };
  const auto add_files = [&](const ManifestFile& manifest) {
    const ManifestEntriesPtr entries = state.Entries(manifest, TableState::Reading::kFromStorage);
    for (const auto& [status, file] : *entries) {
      if (status != EntryStatus::kDeleted) add(file->path);
    }
  };
  ForEachRequest(state.storage(), snapshots.size(), [&](size_t i) {
    if (!snapshots[i].manifest_list.empty()) add(snapshots[i].manifest_list);
    attempt([&] {
      for (const ManifestFile& manifest : state.Manifests(snapshots[i])) {
        if (add(manifest.path)) attempt([&] { add_files(manifest); });
      }
    });
  });
  AddStatisticsFiles(state, snapshots, paths);
  return paths;
}

void CheckMayDeleteFiles(const TableState& state) {
  if (state.stored().other_catalog) {
    throw UnsupportedError(
        "The table probably belongs to another catalog (it came without a version hint), which may "
        "still use these files, so none can be deleted. Clean it up through that catalog, or adopt "
        "it with upgrade().");
  }
  if (!FlagProperty(state.metadata(), property::kGcEnabled, true)) {
    throw UnsupportedError(
        "The table has gc.enabled=false: its files may be shared with another table, so none can "
        "be deleted. If they are not, remove that property.");
  }
  RefuseLaterCatalogCommits(state);
}

}  // namespace intarsia
