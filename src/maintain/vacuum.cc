#include "maintain/vacuum.h"

#include <algorithm>
#include "base/ids.h"
#include "base/parallel.h"
#include "catalog/activity.h"
#include "catalog/format_gate.h"
#include "catalog/metadata_folder.h"
#include "index/head.h"
#include "index/last_values.h"
#include "maintain/reachable_files.h"
#include "scan/patch_set.h"
#include "storage/paths.h"
#include "storage/tree.h"

namespace intarsia {
namespace {

// Other files in the table's folder are the user's own.
std::vector<std::string> ListOurFolders(const TableState& state) {
  std::vector<std::string> paths;
  for (const char* folder : {"data", "metadata", kSideFolder})
    ListTree(state.storage(), Cat(state.root(), "/", folder), paths);
  for (const std::string& path : paths) {
    const std::string folder = ParentOf(path);
    if (BaseName(folder) != "metadata" || ParentOf(folder) == state.root() ||
        !ParseMetadataName(BaseName(path)))
      continue;
    throw UnsupportedError(Cat("Another table lies inside this one, at ", ParentOf(folder),
                               ". Nothing was deleted. Move it first."),
                           ParentOf(folder));
  }
  return paths;
}

// Hadoop keeps the checksum of "x" in ".x.crc", which shares its fate.
std::string OwnerOf(const std::string& path) {
  const std::string name = BaseName(path);
  const bool is_checksum = name.size() > 5 && name.starts_with('.') && name.ends_with(".crc");
  return is_checksum ? Cat(ParentOf(path), "/", name.substr(1, name.size() - 5)) : path;
}

// Old metadata files are pruned by commits, oldest first: a hole among them would be a danger.
bool IsBookkeeping(const TableState& state, const std::string& path) {
  const std::string name = BaseName(path);
  if (ParentOf(path) == state.root() + "/metadata")
    return name == kVersionHintName || (IsMetadataFileName(name) && !name.starts_with('.'));
  return path == SidePath(state, kHeadName) || path == SidePath(state, kLastValuesName);
}

const char* ReasonFor(const TableState& state, const std::string& path) {
  if (IsInside(path, SidePath(state, "resume")))
    return "a record of a backfill that was not resumed";
  if (BaseName(path).starts_with('.') || path.ends_with(".tmp"))
    return "a temporary file that was left behind";
  if (IsInside(path, state.root() + "/metadata"))
    return "a manifest or other metadata that no kept snapshot uses";
  if (path.ends_with(kPatchSuffix)) return "a patch that no kept snapshot uses";
  return IsInside(path, state.root() + "/data") ? "a data or delete file that no kept snapshot uses"
                                                : "no index of this table";
}

void CheckMayApply(const TableState& state) {
  CheckFormatIsWritable(state.metadata());
  if (state.is_moved() || state.version() == 0) {
    throw UnsupportedError(
        "Files are deleted only from a table that is opened by its folder, and lies where its "
        "metadata says. "
        "If it was copied or moved, call relocate() first.");
  }
  CheckMayDeleteFiles(state);
}

}  // namespace

VacuumReport Vacuum(const TableState& held, int64_t older_than_ms, bool apply) {
  if (older_than_ms > NowMs())
    throw InputError(
        "older_than must lie in the past: newer files may belong to a write in progress.");
  const Busy busy(held, Busy::As::kWriter);
  // Listed first, so that whatever is committed meanwhile is known to be in use.
  const std::vector<std::string> listed = ListOurFolders(held);
  const TableStatePtr state = held.Newest();
  if (apply) CheckMayApply(*state);
  Storage& storage = state->storage();
  std::set<std::string> used;
  for (const std::string& path :
       ReachableFiles(*state, state->metadata().AllSnapshots(), OnUnreadable::kThrow)) {
    used.insert(path);
    used.insert(storage.Canonical(path));
  }

  VacuumReport report{.version = state->version(), .applied = apply};
  for (const std::string& path : listed) {
    CheckInterrupt();
    const std::string owner = OwnerOf(path);
    if (used.contains(owner) || IsBookkeeping(*state, owner)) continue;
    const auto status = storage.Stat(path);
    if (!status || status->is_folder || status->modified_ms >= older_than_ms ||
        IsLink(storage, path) || used.contains(storage.Canonical(owner)))
      continue;
    report.files.push_back({path, status->size_bytes, ReasonFor(*state, owner)});
    report.file_size_bytes += status->size_bytes;
  }
  std::ranges::sort(report.files, {}, &UnusedFile::path);
  for (size_t i = 0; apply && i < report.files.size(); ++i) storage.Delete(report.files[i].path);
  return report;
}

}  // namespace intarsia
