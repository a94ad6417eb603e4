#include "commit/index_ceiling.h"

#include <algorithm>
#include "base/text.h"
#include "catalog/properties.h"
#include "scan/plan.h"

namespace intarsia {
namespace {

constexpr const char* kCeilingKey = "intarsia.index-ceiling";

// With the unit, since a date can be widened to a timestamp.
std::string CeilingPrefix(const Field& index) {
  return Cat(index.id, ":", index.type.unit_nanos(), ":");
}

}  // namespace

std::optional<int64_t> IndexCeiling(const TableState& state) {
  const auto snapshot = state.current_snapshot();
  if (!snapshot || !state.key() || state.awaits_schema() ||
      !snapshot->summary.contains(summary::kVersion))
    return std::nullopt;
  const auto found = snapshot->summary.find(kCeilingKey);
  const std::string prefix = CeilingPrefix(state.key()->fields.back());
  if (found == snapshot->summary.end() || !found->second.starts_with(prefix)) return std::nullopt;
  return ParseInteger(found->second.substr(prefix.size()));
}

void RecordIndexCeiling(const TableState& base, Changes& changes) {
  if (!base.key() || base.awaits_schema()) return;
  const Field& index = base.key()->fields.back();
  const std::optional<int64_t> inherited = IndexCeiling(base);
  // Only an append gains enough to read every manifest for it.
  if (!inherited && changes.operation != "append") return;
  DataFiles files = changes.files.added;
  for (const FileVersion& version :
       inherited ? FileVersions() : PlanFiles(base, base.current_snapshot()))
    files.push_back(version.data);
  int64_t ceiling = inherited.value_or(INT64_MIN);
  for (const DataFilePtr& file : files) {
    if (file->content != Content::kData) continue;
    const Value upper = RangesOf(base, *file)(index.id, index.type).upper;
    if (IsNull(upper)) return;
    ceiling = std::max(ceiling, std::get<int64_t>(upper));
  }
  changes.summary[kCeilingKey] = Cat(CeilingPrefix(index), ceiling);
}

}  // namespace intarsia
