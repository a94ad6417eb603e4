#include "commit/routine.h"

#include "base/text.h"
#include "catalog/outcomes.h"
#include "catalog/properties.h"

namespace intarsia {
namespace {

constexpr size_t kRememberedWriters = 200;

}  // namespace

Properties UpkeepSummary() { return {{summary::kRoutine, kUpkeep}}; }

void NoteCommitsBetween(const TableState& base, Properties& summary) {
  const auto parent = base.current_snapshot();
  const auto version = static_cast<int64_t>(base.version());
  const auto parents_version = parent ? parent->SummaryNumber(summary::kVersion) : std::nullopt;
  if (!parent || parents_version == version) return;
  // Where a catalog's versions are times, they do not show whether a commit lies between two.
  const bool is_counted = version < base.metadata().last_updated_ms;
  if (is_counted) summary[summary::kSchemaBefore] = std::to_string(base.schema().id());
  const bool was_only_thinned =
      is_counted ? parents_version == version - 1 &&
                       NumberProperty(base.metadata(), property::kThinnedAt, 0) == version
                 : parent->schema_id == base.schema().id();
  if (!was_only_thinned && summary.contains(summary::kRoutine))
    summary[summary::kFollowsChange] = "true";
}

void RecordFlush(const TableState& base, int64_t writer_id, MetadataUpdates& updates) {
  std::vector<std::string> items;
  for (const auto& entry : NumberTuples(base.metadata(), property::kFlushes, 2)) {
    if (entry[0] != writer_id) items.push_back(Cat(entry[0], ":", entry[1]));
  }
  if (items.size() >= kRememberedWriters) items.erase(items.begin());
  items.push_back(Cat(writer_id, ":", base.version() + 1));
  updates.SetProperty(property::kFlushes, Join(items, ","));
}

std::optional<uint64_t> FindFlush(const TableMetadata& metadata, int64_t writer_id,
                                  uint64_t since) {
  const auto entries = NumberTuples(metadata, property::kFlushes, 2);
  for (const auto& entry : entries) {
    if (entry[0] == writer_id)
      return std::cmp_greater(entry[1], since) ? std::optional<uint64_t>(entry[1]) : std::nullopt;
  }
  if (entries.size() >= kRememberedWriters && std::cmp_greater(entries.front()[1], since)) {
    ThrowUnknownOutcome(since + 1, Cat("The storage failed during a flush, and ", entries.size(),
                                       " other writers have flushed since."));
  }
  return std::nullopt;
}

}  // namespace intarsia
