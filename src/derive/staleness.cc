#include "derive/staleness.h"

#include <arrow/builder.h>

#include <algorithm>

#include "base/status.h"
#include "derive/recompute.h"

namespace intarsia {
namespace {

int64_t LiveRowsOf(const Draft& draft, DeleteLoader& deletes) {
  FileVersions unknown = draft.Plan();
  std::atomic<int64_t> rows = 0;
  std::erase_if(unknown, [&](const FileVersion& version) {
    rows += version.LiveRowCount().value_or(0);
    return version.LiveRowCount().has_value();
  });
  ForEachGroup(unknown, deletes, {}, [&](const FileReader& reader, size_t, size_t group) {
    rows += reader.group(group).rows - std::ssize(reader.DeletedRows(group));
  });
  return rows;
}

std::map<int, int64_t> StaleRows(const TableStatePtr& state, const Definitions& definitions) {
  if (definitions.empty()) return {};
  const Staleness stale(state, definitions);
  const Draft now(state);
  DeleteLoader deletes(state);
  const auto compared = ThoseToCompare(definitions, stale.demand);
  Marks marks;
  MarkDifferences(stale.held, now,
                  {compared, [](const auto&, const auto&) { return false; }, stale.demand.cutoff},
                  deletes, marks);
  for (const Definition* definition : compared) {
    if (definition->is_function()) MarkNulls(now.Plan(), definition->column, deletes, marks);
  }
  Demand demand = stale.demand;
  demand.only_counts = demand.bears_failures = true;
  // A column that is stale as a whole is computed only for the sake of those that read it.
  if (compared.empty()) demand.whole.clear();
  auto tallies = Recompute(definitions, now, marks, demand, deletes)->tallies();

  const int64_t all = compared.size() < definitions.size() ? LiveRowsOf(now, deletes) : 0;
  std::map<int, int64_t> counts;
  for (const Definition& definition : definitions) counts[definition.column.id] = all;
  for (const Definition* definition : compared) {
    const Tally& tally = tallies[definition->column.id];
    counts[definition->column.id] = definition->is_function() ? tally.doubted : tally.differing;
  }
  return counts;
}

std::string TextOf(const Definition& definition, const Schema& schema) {
  const StoredDefinition& stored = definition.stored;
  if (stored.version) return Cat("Function, version ", *stored.version);
  try {
    return WithNames(definition.column.name, stored.expression, schema);
  } catch (const QueryError&) {
    return stored.expression;
  }
}

}  // namespace

Staleness::Staleness(const TableStatePtr& base, const Definitions& definitions)
    : standing(StandingOf(*base)), held(base) {
  const TableMetadata& metadata = base->metadata();
  demand.cutoff = RecordedCutoff(metadata);
  has_foreign_changes = standing.held_in != metadata.current_snapshot_id();
  if (has_foreign_changes && standing.held_in)
    held = Draft(base, metadata.FindSnapshot(standing.held_in).value());
  std::set<int> renewed;  // The new definitions, and all that rest on one.
  const auto is_renewed = [&](const Field& input) { return renewed.contains(input.id); };
  for (const Definition& definition : definitions) {
    const int id = definition.column.id;
    const bool is_new =
        definition.stored.since > std::min(standing.generation, metadata.last_sequence_number) ||
        definition.stored.types != definition.Types();
    if (is_new || std::ranges::any_of(definition.inputs, is_renewed)) renewed.insert(id);
    if (definition.problem || (!is_new && standing.held_in && !standing.unsure.contains(id)))
      continue;
    demand.whole.insert(id);
    if (!renewed.contains(id)) demand.spared.insert(id);
  }
}

std::vector<const Definition*> ThoseToCompare(const Definitions& definitions,
                                              const Demand& demand) {
  std::vector<const Definition*> compared;
  for (const Definition& definition : definitions) {
    if (!definition.problem && !demand.whole.contains(definition.column.id))
      compared.push_back(&definition);
  }
  return compared;
}

std::shared_ptr<arrow::Table> DescribeDerived(const TableStatePtr& state) {
  Definitions definitions = DefinitionsOf(*state);
  const std::map<int, int64_t> stale_rows = StaleRows(state, definitions);
  std::ranges::sort(definitions, {}, [&](const Definition& definition) {
    return state->schema().FindRoute(definition.column.id)->column;
  });
  arrow::StringBuilder names;
  arrow::StringBuilder texts;
  const auto input_names = std::make_shared<arrow::StringBuilder>();
  arrow::ListBuilder inputs(arrow::default_memory_pool(), input_names);
  std::vector<int64_t> counts;
  for (const Definition& definition : definitions) {
    Check(names.Append(definition.column.name));
    Check(texts.Append(TextOf(definition, state->schema())));
    Check(inputs.Append());
    Check(input_names->AppendValues(NamesOf(definition.inputs)));
    counts.push_back(stale_rows.at(definition.column.id));
  }
  const auto schema = arrow::schema({{"name", names.type()},
                                     {"definition", texts.type()},
                                     {"inputs", inputs.type()},
                                     {"stale_rows", arrow::int64()}});
  return arrow::Table::Make(schema, Arrays{Unwrap(names.Finish()), Unwrap(texts.Finish()),
                                           Unwrap(inputs.Finish()), ArrayOf(std::move(counts))});
}

}  // namespace intarsia
