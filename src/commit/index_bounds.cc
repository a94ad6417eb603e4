#include "commit/index_bounds.h"

#include <algorithm>

namespace intarsia {
namespace {

ColumnRange IndexRange(const DataFile& file, const Field& index) {
  return RangeOfFile(file, {}, index.id, index.type);
}

}  // namespace

IndexBounds BoundsOf(const ManifestEntries& entries, const Field& index) {
  ColumnRange range{.may_be_value = false};
  for (const auto& [status, file] : entries) {
    if (status != EntryStatus::kDeleted) range.Widen(IndexRange(*file, index));
  }
  const auto encoded = [&](const Value& bound) {
    return IsNull(bound) ? "" : EncodeValue(bound, index.type);
  };
  return {index.id, encoded(range.lower), encoded(range.upper)};
}

Predicate HoldsAnyOf(const DataFiles& files, const Field& index) {
  Values firsts;
  for (const DataFilePtr& file : files) {
    if (file->content != Content::kData) continue;
    const ColumnRange range = IndexRange(*file, index);
    if (!range.may_be_value || IsNull(range.lower)) return {};
    firsts.push_back(range.lower);
  }
  return Predicate::On(index, Predicate::Op::kIn, std::move(firsts));
}

std::optional<int64_t> IndexCeiling(const TableState& state) {
  const Field& index = state.RequireKey().index();
  int64_t ceiling = INT64_MIN;
  for (const ManifestFile& manifest : state.Manifests(state.current_snapshot())) {
    if (manifest.holds_deletes || manifest.is_known_empty()) continue;
    const Value upper =
        RangeOfManifest(manifest, state.Spec(manifest.spec_id), index.id, index.type).upper;
    if (IsNull(upper)) return std::nullopt;
    ceiling = std::max(ceiling, std::get<int64_t>(upper));
  }
  return ceiling;
}

}  // namespace intarsia
