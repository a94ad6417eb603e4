#include "edit/patch_keys.h"

#include <algorithm>

#include "keys/key_errors.h"
#include "patch/patch_set.h"
#include "scan/locate.h"

namespace intarsia {

FileChanges RequireUniquePatchKeys(const Task& task) {
  const TableState& state = *task.table;
  const FileVersions& patches = task.versions;
  const Fields equality = state.schema().Select(task.job.equality_ids);
  std::optional<PatchFile> file;
  size_t next_file = 0;
  size_t group = 0;
  const auto keys = [&]() -> std::optional<Arrays> {
    if (!file || group == file->file().groups().size()) {
      if (next_file == patches.size()) return std::nullopt;
      file.emplace(state, Patch{patches[next_file++].data});
      group = 0;
    }
    Arrays columns;
    for (const Field& field : equality) columns.push_back(file->Column(group, field));
    ++group;
    return columns;
  };
  const KeyCodec codec(equality);
  const auto candidates = [&](const Predicate& bounds) {
    return PlanFiles(state, state.current_snapshot(), bounds);
  };
  RefuseSharedKey(codec, LocateRows(codec, keys, candidates, task.deletes).join,
                  Cat("and a patch needs a key that is unique. Nothing was changed. Use ",
                      Choice("mode", "rewrite"), ", or delete the duplicates."));
  return {};
}

void PatchKeyCheck::Run(const DataFiles& patches, const std::vector<int>& equality_ids) {
  const TableStatePtr base = transaction_.shared_base();
  FileVersions live = PlanFiles(*base, base->current_snapshot());
  const FileVersions fresh = VersionsNotIn(live, checked_files_);
  FileVersions unchecked;
  for (const DataFilePtr& patch : patches) {
    const auto may_repeat = [&](const FileVersion& file) {
      return MayShareRows(*base, *patch, *file.data);
    };
    if (!checked_patches_.contains(patch->path) || std::ranges::any_of(fresh, may_repeat))
      unchecked.push_back({patch});
  }
  transaction_.files().CloseAll();
  if (!unchecked.empty()) {
    runner_.Run(base, {.kind = Job::Kind::kCheckKeys, .equality_ids = equality_ids}, {unchecked},
                {"Matching keys", RequireUniquePatchKeys});
  }
  checked_patches_ = NewPaths({.added_patches = patches});
  checked_files_ = std::move(live);
}

}  // namespace intarsia
