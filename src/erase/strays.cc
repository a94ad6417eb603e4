#include "erase/strays.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/parallel.h"
#include "catalog/outcomes.h"
#include "catalog/properties.h"
#include "commit/expired_records.h"
#include "commit/overtaking.h"
#include "commit/staged_files.h"
#include "commit/turn.h"
#include "index/head.h"
#include "index/last_values.h"
#include "maintain/reachable_files.h"
#include "maintain/vacuum.h"
#include "storage/paths.h"
#include "storage/requests.h"
#include "storage/tree.h"

namespace intarsia {
namespace {

// Iceberg's own default for how long a write may take.
constexpr int64_t kLongestWriteMs = int64_t{3} * 24 * 3600 * 1000;

// Returns false if the file is not what `read` takes it for, or is gone.
bool CanRead(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const Malformed&) {
    return false;
  } catch (const FileNotFoundError&) {
    return false;
  } catch (const CorruptTableError&) {
    return false;
  } catch (const UnsupportedError&) {
    return false;
  }
}

// Every engine puts a UUID into its files' names. Ours begin with it, and go on with a number.
bool IsOfAnotherEngine(const std::string& name) {
  std::string shape = name;
  std::ranges::replace_if(shape, [](unsigned char c) { return std::isxdigit(c) != 0; }, '0');
  const std::string uuid = "00000000-0000-0000-0000-000000000000";
  return shape.find(uuid) != std::string::npos && !shape.starts_with(uuid + "-0");
}

bool IsManifestList(const std::string& path) { return BaseName(path).starts_with("snap-"); }

// The files that a manifest or a list of manifests names. Those that it shows to have been
// committed are also added to `committed`.
std::vector<std::string> NamedBy(const TableState& state, const std::string& path,
                                 std::set<std::string>* committed = nullptr) {
  const std::string bytes = state.storage().ReadAll(path);
  std::vector<std::string> paths;
  if (IsManifestList(path)) {
    for (const ManifestFile& manifest : ReadManifestList(bytes))
      paths.push_back(state.Resolve(manifest.path));
    return paths;
  }
  const int spec_id = ReadManifestSpecId(bytes);
  for (const auto& [status, file] :
       ReadManifest(bytes, {.spec_id = spec_id}, state.Spec(spec_id))) {
    paths.push_back(state.Resolve(file->path));
    if (committed != nullptr && status != EntryStatus::kAdded) committed->insert(paths.back());
  }
  return paths;
}

// By name, for the files that have no field ids.
ParquetFile OpenStray(const TableState& state, const std::string& path) {
  Json names = Json::array();
  ExtendNameMapping(names, state.schema().fields());
  const NameMapping mapping = NameMappingFromJson(names);
  return ParquetFile(state.storage().Open(path), &mapping);
}

bool HoldsPositions(const std::string& path) {
  return path.ends_with(".puffin") || path.ends_with("-deletes.parquet");
}

bool IsInTable(const TableState& state, const std::string& path) {
  Storage& storage = state.storage();
  const std::string root = storage.Canonical(state.root());
  return IsInside(storage.Canonical(path), root) &&
         IsInside(storage.Canonical(ParentOf(path)) + "/file", root);
}

void SyncFolders(Storage& storage, const std::vector<UnusedFile>& deleted) {
  std::set<std::string> folders;
  for (const UnusedFile& file : deleted) folders.insert(ParentOf(file.path));
  for (const std::string& folder : folders) {
    if (!storage.traits().has_round_trips && storage.Stat(folder)) storage.SyncFolder(folder);
  }
}

// A call that was killed has not synced what it deleted.
void SyncAllFolders(const TableState& state) {
  std::vector<ListedObject> listed;
  if (!state.storage().traits().has_round_trips) ListTree(state.storage(), state.root(), listed);
  for (const auto& [path, status] : listed) {
    if (status.is_folder) state.storage().SyncFolder(path);
  }
}

void RenewIndexes(const TableState& held) {
  const bool had_last_values = held.storage().Stat(SidePath(held, kLastValuesName)).has_value();
  for (const char* name : {kLastValuesName, kHeadName}) {
    const std::string path = SidePath(held, name);
    if (!held.storage().Stat(path)) continue;
    held.storage().Delete(path);
    SyncFolders(held.storage(), {{path}});
  }
  BestEffort([&] {
    OnNewest(held, [&](const TableStatePtr& state) {
      if (had_last_values) UpdateLastValues(state);
      return UpdateHead(*state);
    });
  });
}

}  // namespace

void ForgetRecordsForGood(const TableState& state) {
  SyncFolders(state.storage(), {{SidePath(state, Cat(kErasingFolder, "/record"))}});
}

void RemoveEmptyFolders(const TableState& state) {
  Storage& storage = state.storage();
  if (storage.traits().has_round_trips) return;
  std::set<std::string> tops = {state.root() + "/data", SidePath(state, "resume")};
  if (const auto path = state.metadata().Property(property::kDataPath);
      path && IsInTable(state, state.Resolve(*path) + "/file"))
    tops.insert(NormalizePath(state.Resolve(*path)));
  for (const std::string& top : tops) {
    std::vector<ListedObject> listed;
    ListTree(storage, top, listed);
    std::vector<UnusedFile> removed;
    for (const auto& [path, status] : listed) {
      if (!status.is_folder || path == top || IsLink(storage, path) || !storage.List(path).empty())
        continue;
      try {
        storage.Delete(path);
        removed.push_back({path});
      } catch (const StorageError&) {
        if (storage.List(path).empty()) throw;  // Otherwise a writer has just come to use it.
      }
    }
    SyncFolders(storage, removed);
  }
}

Strays::Strays(TableStatePtr state, Traces& traces) : state_(std::move(state)), traces_(traces) {
  const std::vector<ListedObject> strays = FindUnused(state_, Thinned::kTake);
  std::set<std::string> at_work;
  for (const ListedObject& stray : strays) {
    if (!state_->storage().TryLock(stray.url, LockMode::kExclusive))
      at_work.insert(MakerOf(stray.url));
  }
  for (const ListedObject& stray : strays) {
    if (!at_work.contains(MakerOf(stray.url))) {
      Sort(stray);
    } else if (IsInside(stray.url, state_->root() + "/data")) {
      in_flight_.push_back(stray.url);
    }
  }
  for (const ListedRecord& record : ListExpiredRecords(*state_))
    AddRecorded(record.Read(*state_).files);
  if (auto index = ReadIndexFile(*state_, kLastValuesName).content)
    CanRead(
        [&] { traces_.SearchStray(ParquetFile(arrow::Buffer::FromString(*std::move(index)))); });
}

// A record is a side file, so nothing in it is trusted.
void Strays::AddRecorded(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    const std::string path = NormalizePath(Cat(state_->root(), "/", file));
    if (!HasEndingOfTableFile(path) || !IsInTable(*state_, path)) continue;
    committed_.insert(path);
    going_.insert(path);
  }
}

void Strays::Sort(const ListedObject& stray) {
  CheckInterrupt();
  const std::string& path = stray.url;
  Storage& storage = state_->storage();
  const auto lies_in = [&](const char* folder) {
    return IsInside(path, SidePath(*state_, folder));
  };
  if (OwnerOf(path) != path || path == SidePath(*state_, kTurnName) || lies_in(kLeasesFolder) ||
      lies_in("claims") || lies_in(kExpiredFolder))
    return;
  listed_[path] = stray.status;
  if (lies_in(kErasingFolder)) {
    records_.push_back(path);
    is_resumed_ = true;
    CanRead([&] { AddRecorded(DecodeExpiredRecord(storage.ReadAll(path)).files); });
  } else if (path.ends_with(".avro")) {
    CanRead([&] { NamedBy(*state_, path, &committed_); });
  } else if (!HoldsPositions(path) || !IsInside(path, state_->root() + "/data")) {
    bool is_ours_to_delete = true;
    bool can_tell = false;
    CanRead([&] {
      const ParquetFile file = OpenStray(*state_, path);
      traces_.SearchStray(file);
      can_tell = traces_.rows().CanTellBy([&](int id) { return file.FindColumn(id).has_value(); });
      is_ours_to_delete =
          can_tell || (file.has_own_ids() && !file.FindColumn(DeleteFilePathField().id));
    });
    if (is_ours_to_delete) (can_tell ? searched_ : unsearchable_).push_back(path);
  }
}

bool Strays::HoldsErasedRows(const std::string& path) const {
  bool holds = false;
  const auto search = [&] {
    const ParquetFile file = OpenStray(*state_, path);
    for (size_t group = 0; group < file.groups().size() && !holds; ++group)
      holds = traces_.TaintsStray(*state_, ErasedRows::In(file, group));
  };
  return !CanRead(search) || holds;
}

void Strays::Choose() {
  std::vector<std::string> chosen = unsearchable_;
  std::ranges::copy_if(searched_, std::back_inserter(chosen),
                       [&](const std::string& path) { return HoldsErasedRows(path); });
  for (const std::string& path : chosen) {
    const bool may_be_in_flight = IsInside(path, state_->root() + "/data") &&
                                  IsOfAnotherEngine(BaseName(path)) && !committed_.contains(path) &&
                                  !traces_.WasRemoved(path) &&
                                  listed_.at(path).modified_ms > NowMs() - kLongestWriteMs;
    if (!may_be_in_flight) continue;
    throw UnsupportedError(
        Cat("The file ", path,
            " may hold such rows, and another engine may be about to commit it. ",
            "Nothing was changed. Let that write end. If none is under way, delete the file with ",
            Call("vacuum", "apply", "True"), "."),
        path);
  }
  going_.insert(chosen.begin(), chosen.end());
}

bool Strays::HasSparedAny() const {
  const auto is_there = [&](const std::string& path) {
    return state_->storage().Stat(path).has_value();
  };
  if (std::ranges::none_of(in_flight_, is_there)) return false;
  TableStatePtr state = state_;
  return std::ranges::any_of(FindUnused(state, Thinned::kSpare), [&](const ListedObject& stray) {
    return std::ranges::count(in_flight_, stray.url) > 0;
  });
}

void Strays::Add(const std::set<std::string>& paths) {
  std::ranges::copy_if(paths, std::inserter(going_, going_.end()),
                       [&](const std::string& path) { return IsInTable(*state_, path); });
}

std::vector<UnusedFile> Strays::Chosen() const {
  const std::vector<std::string> paths(going_.begin(), going_.end());
  std::vector<UnusedFile> files(paths.size());
  ForEachRequest(state_->storage(), paths.size(), [&](size_t i) {
    if (const auto status = state_->storage().Stat(paths[i]))
      files[i] = {paths[i], status->size_bytes};
  });
  std::erase_if(files, [](const UnusedFile& file) { return file.path.empty(); });
  return files;
}

void Strays::Record() {
  Storage& storage = state_->storage();
  const std::string root = storage.Canonical(state_->root());
  ExpiredRecord record;
  for (const std::string& path : going_)
    record.files.push_back(
        Cat(storage.Canonical(ParentOf(path)), "/", BaseName(path)).substr(root.size() + 1));
  const std::string path = SidePath(*state_, Cat(kErasingFolder, "/", RandomUuid(), ".json"));
  try {
    storage.Replace(path, EncodeExpiredRecord(record));
    SyncFolders(storage, {{path}});
    records_.push_back(path);
  } catch (const StorageError&) {
    if (!storage.traits().has_policies) throw;  // Such a bucket has no side files at all.
  }
}

// A manifest that names only files which are there may be one that its writer will use again.
void Strays::DeleteWhatTellsOfThem() const {
  Storage& storage = state_->storage();
  const auto is_gone = [&](const std::string& path) { return !storage.Stat(path); };
  for (const bool lists : {false, true}) {
    std::vector<UnusedFile> files;
    for (const auto& [path, status] : listed_) {
      bool stays = !path.ends_with(".avro") || IsManifestList(path) != lists;
      if (!stays) CanRead([&] { stays = std::ranges::none_of(NamedBy(*state_, path), is_gone); });
      if (!stays) files.push_back({path});
    }
    SyncFolders(storage, DeleteUnlessUsed(state_, files));
  }

  // These hold no values, but would keep a folder, whose name may be one.
  std::vector<ListedObject> left;
  for (const char* folder : {"/data", "/metadata"})
    ListTree(storage, state_->root() + folder, left);
  std::set<std::string> there;
  std::set<std::string> with_rows;
  for (const auto& [path, status] : left) {
    there.insert(path);
    if (OwnerOf(path) == path && !HoldsPositions(path)) with_rows.insert(ParentOf(path));
  }
  std::vector<UnusedFile> files;
  for (const auto& [path, status] : left) {
    const std::string owner = OwnerOf(path);
    if ((owner != path && !there.contains(owner)) ||
        (listed_.contains(owner) && !with_rows.contains(ParentOf(path))))
      files.push_back({path});
  }
  SyncFolders(storage, DeleteUnlessUsed(state_, files));
}

std::vector<UnusedFile> Strays::Delete() {
  state_ = state_->Newest();
  Storage& storage = state_->storage();
  std::vector<UnusedFile> of_thinning;
  for (const ListedRecord& record : ListExpiredRecords(*state_)) {
    AddRecorded(record.Read(*state_).files);
    of_thinning.push_back({SidePath(*state_, record.name)});
  }
  const std::vector<UnusedFile> deleted = DeleteUnlessUsed(state_, Chosen());
  SyncFolders(storage, deleted);
  SyncFolders(storage, DeleteUnlessUsed(state_, of_thinning));
  DeleteWhatTellsOfThem();
  RenewIndexes(*state_);
  RemoveEmptyFolders(*state_);
  if (is_resumed_) SyncAllFolders(*state_);
  DeleteAll(storage, records_);
  ForgetRecordsForGood(*state_);
  return deleted;
}

}  // namespace intarsia
