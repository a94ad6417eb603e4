// The definitions of a table's derived columns: as they are stored, and bound to its schema.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "catalog/table_state.h"
#include "expr/term_parser.h"

namespace intarsia {

inline constexpr size_t kMaxDefinitions = 2000;

struct StoredDefinition {
  int column_id = 0;
  int64_t since = 0;  // Its generation: above the sequence numbers of all earlier snapshots.
  // Of an expression: its text with field ids, and the types that its values depend on.
  std::string expression;
  std::string types;
  // Of a function.
  std::vector<int> reads;
  std::optional<std::string> version;

  bool operator==(const StoredDefinition&) const = default;
};

struct StoredDefinitions {
  std::vector<StoredDefinition> columns;

  StoredDefinitions() = default;
  // Without those whose column is gone. Throws CorruptTableError.
  explicit StoredDefinitions(const TableState& state);

  StoredDefinition* Find(int column_id);
  // It also keeps the definitions that these replace, for as long as a state of their time is kept.
  void Store(const TableMetadata& base, MetadataUpdates& updates) const;
};

// Adds the update that gives the table the definitions which it had at that state's time.
void RestoreDefinitions(const TableMetadata& metadata, const Snapshot& state,
                        MetadataUpdates& updates);

struct Definition {
  StoredDefinition stored;
  Field column;
  TermPtr term;  // Null for a function.
  Fields inputs;
  TimeCounts counts;
  size_t depth = 0;  // It is deeper than each definition that it reads.
  // Why it cannot be computed, as after another engine has dropped an input. It holds an Error.
  std::exception_ptr problem;

  bool is_function() const { return stored.version.has_value(); }
  // Those that `stored.types` would be today.
  std::string Types() const;
};

// Shallowest first.
using Definitions = std::vector<Definition>;

Definitions Bound(StoredDefinitions stored, const TableState& state);
inline Definitions DefinitionsOf(const TableState& state) {
  return Bound(StoredDefinitions(state), state);
}
// The same columns, with no parsing.
Fields DerivedColumns(const TableState& state);
// Equal for two states if the cells that were computed for one have the same meaning in the other.
std::string MeaningOf(const TableState& state, const Definitions& definitions);

TermScope ScopeOf(const TableState& state);

// Throws SchemaMismatchError if `next`, the columns after a change of the schema, would keep a
// derived column and drop an input of it, or give either another type.
void RequireDefinitionsSurvive(const TableState& state, const Fields& next);

}  // namespace intarsia
