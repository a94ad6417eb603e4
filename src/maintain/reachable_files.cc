#include "maintain/reachable_files.h"

#include <mutex>

#include <algorithm>
#include "catalog/metadata_folder.h"
#include "catalog/properties.h"
#include "catalog/rival_catalog.h"
#include "storage/paths.h"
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
                                     OnUnreadable on_unreadable, bool with_removed) {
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
      if (with_removed || status != EntryStatus::kDeleted) add(file->path);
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

bool HasEndingOfTableFile(const std::string& path) {
  constexpr std::array kEndings = {".parquet", ".puffin", ".avro", ".orc", ".tmp"};
  return std::ranges::any_of(kEndings, [&](const char* ending) { return path.ends_with(ending); });
}

bool IsUsersFile(const std::string& root, const std::string& path) {
  return IsInside(path, root + "/data") && !BaseName(path).starts_with('.') &&
         !HasEndingOfTableFile(path);
}

void CheckMayDeleteFiles(const TableState& state) {
  if (state.stored().other_catalog) ThrowOwnedByCatalog(state.root());
  if (!FlagProperty(state.metadata(), property::kGcEnabled, true)) {
    throw UnsupportedError(
        "The table has gc.enabled=false: its files may be shared with another table, so none can "
        "be deleted. If they are not, remove that property.");
  }
  const std::string& file = state.stored().metadata_location;
  // A catalog that was given our table and has not yet committed still points at one of our files.
  if (const auto name = ParseMetadataName(BaseName(file)); name && !name->from_catalog)
    RefuseLaterCatalogCommits(state.storage(), MetadataListing(state.storage(), ParentOf(file)));
}

}  // namespace intarsia
