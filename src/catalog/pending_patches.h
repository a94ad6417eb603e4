// The patches that are pending in a state of the table, as a value.
#pragma once

#include <arrow/buffer.h>

#include <functional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace intarsia {

inline constexpr const char* kPatchSuffix = "-patch.parquet";
inline constexpr const char* kAmbiguousPatchSuffix = "-ambiguous-patch.parquet";

// A partial update file: new values for some cells of one data file.
struct Patch {
  DataFilePtr file;
  // Its bytes, if it was matched again after another engine's commit and is not yet stored.
  std::function<std::shared_ptr<arrow::Buffer>()> unstored;
  // False for any that was matched again, stored or not. The next commit adds it to the branch.
  bool is_committed = true;

  // For a column, or a field of one.
  bool Assigns(int field_id) const;
  // Another engine has moved its rows and repeated their keys, so they may not be the patched ones.
  bool is_ambiguous() const { return file->path.ends_with(kAmbiguousPatchSuffix); }
  const char* suffix() const { return is_ambiguous() ? kAmbiguousPatchSuffix : kPatchSuffix; }
};
using Patches = std::vector<Patch>;

struct PatchSet {
  std::optional<Snapshot> snapshot;
  std::unordered_map<std::string, Patches> by_data_file;  // By normalized path.
  // Patches of `snapshot` that named rows which another engine has removed.
  DataFiles outdated;
  std::set<int> assigned_ids;  // Columns, and the fields inside them.
  std::set<int> equality_ids;

  bool empty() const { return by_data_file.empty(); }
  Patches Of(const DataFile& data) const;
};

// Whether the snapshot's files are patches. It is then no state of the table.
bool IsPatchSnapshot(const Snapshot& snapshot);

}  // namespace intarsia
