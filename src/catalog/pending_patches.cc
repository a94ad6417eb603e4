#include "catalog/pending_patches.h"

#include <algorithm>

#include "catalog/properties.h"
#include "storage/paths.h"

namespace intarsia {

bool Patch::Assigns(int field_id) const {
  return file->FindMetrics(field_id) != nullptr && field_id < DeletePositionField().id &&
         std::ranges::count(file->equality_ids, field_id) == 0;
}

Patches PatchSet::Of(const DataFile& data) const {
  if (empty()) return {};
  const auto found = by_data_file.find(NormalizePath(data.path));
  return found == by_data_file.end() ? Patches() : found->second;
}

bool IsPatchSnapshot(const Snapshot& snapshot) {
  return snapshot.summary.contains(summary::kHoldsPatches);
}

}  // namespace intarsia
