#include "catalog/kept_states.h"

#include "base/text.h"
#include "catalog/properties.h"

namespace intarsia {

std::vector<KeptState> KeptStates(const TableMetadata& metadata) {
  std::set<int64_t> ids;
  for (const MetadataItem& item : metadata.snapshots) ids.insert(item.id);
  std::vector<KeptState> states;
  for (const auto& numbers : NumberTuples(metadata, property::kKeptStates, 3)) {
    if (ids.contains(numbers[0])) states.push_back({numbers[0], numbers[1], numbers[2]});
  }
  return states;
}

void RecordKeptStates(const TableMetadata& metadata, const std::set<int64_t>& expiring,
                      MetadataUpdates& updates) {
  std::vector<KeptState> states = KeptStates(metadata);
  size_t before_last_hole = states.size();
  const MetadataItems& log = metadata.snapshot_log;
  for (size_t i = 0; i + 1 < log.size(); ++i) {
    states.push_back(
        {log[i].text.IntegerMember("snapshot-id").value_or(0), log[i].id, log[i + 1].id});
    if (expiring.contains(states.back().snapshot_id)) before_last_hole = states.size();
  }
  states.resize(before_last_hole);
  std::erase_if(states, [&](const KeptState& state) {
    return expiring.contains(state.snapshot_id) || !FindItem(metadata.snapshots, state.snapshot_id);
  });

  std::vector<std::string> items;
  for (const auto& [id, from_ms, until_ms] : states)
    items.push_back(Cat(id, ":", from_ms, ":", until_ms));
  const auto text = items.empty() ? std::nullopt : std::optional(Join(items, ","));
  if (text != metadata.Property(property::kKeptStates))
    updates.SetProperty(property::kKeptStates, text);

  const auto tag = metadata.refs.find(kThinnedTag);
  if (tag != metadata.refs.end() && states.empty()) updates.RemoveRef(kThinnedTag);
  if (!states.empty() &&
      (tag == metadata.refs.end() || expiring.contains(tag->second.snapshot_id))) {
    updates.SetRef(kThinnedTag, {.snapshot_id = states.back().snapshot_id,
                                 .is_branch = false,
                                 .max_ref_age_ms = kForEverMs});
  }
}

}  // namespace intarsia
