#include "derive/standing.h"

#include "base/text.h"
#include "catalog/properties.h"
#include "iceberg/json.h"
#include "patch/ancestry.h"
#include "patch/patch_set.h"

namespace intarsia {
namespace {

// With no history, any definition may have held.
Standing UnknownStanding() { return {.generation = INT64_MAX}; }

Standing RecordOf(const Snapshot& ours) {
  const auto text = ours.summary.find(summary::kDerived);
  if (text == ours.summary.end()) return {.held_in = ours.id};
  try {
    const Json json = ParseJson(text->second);
    Standing standing{Get<int64_t>(json, "generation"),
                      json.contains("held-in") ? GetOptional<int64_t>(json, "held-in") : ours.id};
    for (const Json& id : GetArray(json, "unsure")) standing.unsure.insert(As<int>(id, "unsure"));
    return standing;
  } catch (const Malformed&) {
    return UnknownStanding();
  }
}

Json JsonOf(int64_t generation, const std::set<int>& unsure) {
  Json json = {{"generation", generation}};
  if (!unsure.empty()) json["unsure"] = unsure;
  return json;
}

bool HasDefinitions(const TableState& state) {
  return state.metadata().properties.contains(property::kDerivedColumns);
}

}  // namespace

Standing StandingOf(const TableState& state) {
  const auto current = state.current_snapshot();
  if (!current) return {};
  const auto ours = IsOurs(*current) ? current : FindAncestry(state, *current).ours;
  if (!ours) return UnknownStanding();
  Standing standing = RecordOf(*ours);
  if (standing.held_in == current->id) return standing;
  const auto held = state.metadata().FindSnapshot(standing.held_in);
  if (!held || HasLostPatches(state, *held)) standing.held_in.reset();
  return standing;
}

void RecordHeld(int64_t generation, const std::set<int>& unsure, Properties& summary) {
  summary[summary::kDerived] = Dump(JsonOf(generation, unsure));
}

void InheritStanding(const TableState& before, Properties& summary) {
  if (!HasDefinitions(before) || summary.contains(summary::kDerived)) return;
  Standing standing = StandingOf(before);
  // A later definition must not pass for one that has held.
  standing.generation = std::min(standing.generation, before.metadata().last_sequence_number);
  Json json = JsonOf(standing.generation, standing.unsure);
  if (!standing.held_in || standing.held_in != before.metadata().current_snapshot_id())
    json["held-in"] = standing.held_in ? Json(*standing.held_in) : Json();
  summary[summary::kDerived] = Dump(json);
}

std::set<int64_t> SnapshotsThatRepairNeeds(const TableState& state) {
  const auto held = HasDefinitions(state) ? StandingOf(state).held_in : std::nullopt;
  if (!held) return {};
  std::set<int64_t> ids = {*held};
  auto next = state.current_snapshot();
  while (next && ids.insert(next->id).second && !IsOurs(*next))
    next = state.metadata().FindSnapshot(next->parent_id);
  return ids;
}

std::optional<int64_t> RecordedCutoff(const TableMetadata& metadata) {
  return ParseInteger(metadata.Property(property::kRetentionCutoff).value_or(""));
}

}  // namespace intarsia
