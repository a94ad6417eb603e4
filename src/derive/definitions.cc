#include "derive/definitions.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "catalog/format_gate.h"
#include "catalog/properties.h"
#include "expr/casts.h"
#include "iceberg/arrow_types.h"
#include "iceberg/json.h"

namespace intarsia {
namespace {

StoredDefinition DefinitionFromJson(const Json& json) {
  StoredDefinition stored{.column_id = Get<int>(json, "id"),
                          .since = Get<int64_t>(json, "since"),
                          .version = GetOptional<std::string>(json, "version")};
  for (const Json& id : GetArray(json, "reads")) stored.reads.push_back(As<int>(id, "reads"));
  if (stored.version) return stored;
  stored.expression = Get<std::string>(json, "expression");
  stored.types = Get<std::string>(json, "types");
  return stored;
}

// The objects of a property that lists definitions. A damaged one has none.
std::vector<Json> ListedIn(const TableMetadata& metadata, const char* key) {
  try {
    const Json list = ParseJson(metadata.Property(key).value_or("[]"));
    for (const Json& json : AsArray(list, key)) {
      DefinitionFromJson(json);
      GetOptional<int64_t>(json, "until");
    }
    return {list.begin(), list.end()};
  } catch (const Malformed&) {
    return {};
  }
}

bool WasInForce(const Json& definition, const Snapshot& state) {
  return Get<int64_t>(definition, "since") <= PlaceOf(state) &&
         PlaceOf(state) < GetOptional<int64_t>(definition, "until").value_or(INT64_MAX);
}

void SetList(const char* key, const std::vector<Json>& list, MetadataUpdates& updates) {
  updates.SetProperty(key, list.empty() ? std::nullopt : std::optional(Dump(Json(list))));
}

void KeepFormer(const TableMetadata& base, const std::vector<Json>& next,
                MetadataUpdates& updates) {
  const std::vector<Json> before = ListedIn(base, property::kFormerDefinitions);
  std::vector<Json> former = before;
  for (Json& json : ListedIn(base, property::kDerivedColumns)) {
    if (std::ranges::find(next, json) != next.end()) continue;
    json["until"] = base.last_sequence_number + 1;
    former.push_back(std::move(json));
  }
  const std::vector<Snapshot> states =
      former.empty() ? std::vector<Snapshot>() : base.AllSnapshots();
  std::erase_if(former, [&](const Json& json) {
    return std::ranges::none_of(states, [&](const Snapshot& one) { return WasInForce(json, one); });
  });
  if (former != before) SetList(property::kFormerDefinitions, former, updates);
}

// The term in the column's type, if that loses nothing but the last digits of a float.
TermPtr Fitted(const TermPtr& term, const Field& column, const TimeZone* zone) {
  const Type type = WithoutDurations(column.type);
  try {
    // Inside a nested column, the fields have ids of their own.
    if (term->type == type || (type.is_nested() && UserType(term->type)->Equals(UserType(type))))
      return term;
    const bool is_open = term->literal || term->type.id == TypeId::kUnknown;
    if (is_open || (IsNumber(term->type) && type.is_floating()) ||
        InCommonType({term, ColumnTermOf(column)}, zone)[0]->type == type)
      return CastTerm(term, type, zone);
  } catch (const TypeFailure&) {  // NOLINT(bugprone-empty-catch): it does not fit.
  }
  throw SchemaMismatchError(Cat("The expression for '", column.name, "' gives the type ",
                                ToString(term->type), ", which does not fit that column's type, ",
                                ToString(column.type),
                                ". Nothing was changed. Use CAST, or drop the column first."));
}

void Bind(Definition& definition, const TableState& state) {
  const Field& column = definition.column;
  const Schema& schema = state.schema();
  if (HasField(state.KeyColumns(), column.id)) {
    throw SchemaMismatchError(Cat("The column '", column.name,
                                  "' is part of the key, so it cannot be derived. ",
                                  "Nothing was changed. Give the definition another name."));
  }
  if (column.required) {
    throw SchemaMismatchError(Cat("The column '", column.name,
                                  "' is required, and a derived column may be null. ",
                                  "Nothing was changed. Make it optional first."));
  }
  for (const int id : definition.stored.reads) {
    const FieldRoute* route = schema.FindRoute(id);
    if (route == nullptr || !route->children.empty()) {
      throw QueryError(Cat("The function for '", column.name, "' reads the field ", id,
                           ", which was dropped. Define the column again."));
    }
    definition.inputs.push_back(*route->field);
  }
  if (definition.is_function()) return;
  const std::string text = WithNames(column.name, definition.stored.expression, schema);
  const ParsedTerm parsed = ParseTerm(column.name, text, ScopeOf(state));
  definition.term = Fitted(parsed.term, column, state.zone());
  definition.counts = parsed.counts;
  definition.inputs = InputsOf(*definition.term);
}

// A derived count of time is a plain number, so its unit is followed through the definitions.
void CheckUnits(Definitions& shallowest_first) {
  std::map<int, int64_t> units;
  for (Definition& definition : shallowest_first) {
    if (!definition.term || definition.problem) continue;
    const auto count = [&](const Field& field, int64_t unit_nanos) {
      if (unit_nanos == 0) return;
      if (const auto clash = definition.counts.Add(Cat("'", field.name, "'"), unit_nanos)) {
        definition.problem = std::make_exception_ptr(SchemaMismatchError(Cat(
            "Cannot derive '", definition.column.name, "': ", *clash, ". Nothing was changed.")));
      }
    };
    for (const Field& input : definition.inputs) count(input, units[input.id]);
    count(definition.column, definition.column.type.duration_nanos);
    units[definition.column.id] = definition.counts.UnitOfResult(definition.term->type);
  }
}

class DepthFinder {
 public:
  explicit DepthFinder(Definitions& definitions) {
    for (Definition& definition : definitions) by_id_[definition.column.id] = &definition;
    for (Definition& definition : definitions) Visit(definition);
  }

 private:
  void Visit(Definition& definition) {
    if (const auto first = std::ranges::find(open_, &definition); first != open_.end()) {
      RefuseCycle({first, open_.end()});
      return;
    }
    if (definition.depth > 0) return;
    open_.push_back(&definition);
    size_t depth = 1;
    for (const Field& input : definition.inputs) {
      const auto other = by_id_.find(input.id);
      if (other == by_id_.end()) continue;
      if (open_.size() <= kMaxChain) Visit(*other->second);
      depth = std::max(depth, 1 + (open_.size() <= kMaxChain ? other->second->depth : kMaxChain));
    }
    open_.pop_back();
    definition.depth = depth;
    if (depth <= kMaxChain || definition.problem) return;
    definition.problem = std::make_exception_ptr(
        QueryError(Cat("The column '", definition.column.name, "' is part of a chain of over ",
                       kMaxChain, " definitions, each of which needs the next. Shorten it.")));
  }

  static void RefuseCycle(const std::vector<Definition*>& cycle) {
    std::vector<std::string> names;
    for (const Definition* member : cycle) names.push_back(member->column.name);
    for (Definition* member : cycle) member->problem = std::make_exception_ptr(CycleError(names));
  }

  std::map<int, Definition*> by_id_;
  std::vector<Definition*> open_;
};

}  // namespace

StoredDefinitions::StoredDefinitions(const TableState& state) {
  const auto text = state.metadata().Property(property::kDerivedColumns);
  if (!text) return;
  try {
    const Json json = ParseJson(*text);
    for (const Json& column : AsArray(json, "the definitions")) {
      StoredDefinition stored = DefinitionFromJson(column);
      const FieldRoute* route = state.schema().FindRoute(stored.column_id);
      if (route != nullptr && route->children.empty() && Find(stored.column_id) == nullptr)
        columns.push_back(std::move(stored));
      if (columns.size() > kMaxDefinitions) throw Malformed("it has too many columns");
    }
  } catch (const Malformed& cause) {
    throw CorruptTableError(
        Cat("The table property ", property::kDerivedColumns, " is damaged: ", cause.what(),
            ". Remove it, and define the columns again with ", Option("replace", "True"), "."),
        state.metadata().file);
  }
}

StoredDefinition* StoredDefinitions::Find(int column_id) {
  const auto found = std::ranges::find(columns, column_id, &StoredDefinition::column_id);
  return found == columns.end() ? nullptr : &*found;
}

void StoredDefinitions::Store(const TableMetadata& base, MetadataUpdates& updates) const {
  std::vector<Json> list;
  for (const StoredDefinition& stored : columns) {
    Json& json = list.emplace_back(Json{{"id", stored.column_id}, {"since", stored.since}});
    json.update(stored.version ? Json{{"reads", stored.reads}, {"version", *stored.version}}
                               : Json{{"expression", stored.expression}, {"types", stored.types}});
  }
  SetList(property::kDerivedColumns, list, updates);
  KeepFormer(base, list, updates);
  DeclareReaderFeature(base, kDerivedFeature, updates);
}

void RestoreDefinitions(const TableMetadata& metadata, const Snapshot& state,
                        MetadataUpdates& updates) {
  std::vector<Json> list = ListedIn(metadata, property::kDerivedColumns);
  std::ranges::move(ListedIn(metadata, property::kFormerDefinitions), std::back_inserter(list));
  std::erase_if(list, [&](const Json& json) { return !WasInForce(json, state); });
  SetList(property::kDerivedColumns, list, updates);
}

std::string Definition::Types() const {
  if (!term) return "";
  std::vector<std::string> types = {ToString(column.type)};
  std::set<std::pair<int, std::vector<int>>> read;
  VisitTerms(*term, [&](const Term& part) {
    if (part.kind == Term::Kind::kColumn && read.emplace(part.column.id, part.children).second)
      types.push_back(ToString(part.type));
  });
  return Join(types, ";");
}

Definitions Bound(StoredDefinitions stored, const TableState& state) {
  Definitions definitions;
  for (StoredDefinition& one : stored.columns) {
    const Field& column = *state.schema().FindRoute(one.column_id)->field;
    Definition& definition = definitions.emplace_back(Definition{std::move(one), column});
    try {
      Bind(definition, state);
    } catch (const Error&) {
      definition.problem = std::current_exception();
    }
  }
  const DepthFinder depths(definitions);
  std::ranges::stable_sort(definitions, {}, &Definition::depth);
  CheckUnits(definitions);
  return definitions;
}

Fields DerivedColumns(const TableState& state) {
  Fields columns;
  for (const StoredDefinitions all(state); const StoredDefinition& stored : all.columns)
    columns.push_back(*state.schema().FindRoute(stored.column_id)->field);
  return columns;
}

std::string MeaningOf(const TableState& state, const Definitions& definitions) {
  const TableMetadata& metadata = state.metadata();
  std::string text = Cat(metadata.format_version, "/", metadata.last_column_id, "/",
                         metadata.Property(property::kRetentionCutoff).value_or(""));
  for (const Definition& definition : definitions) {
    const StoredDefinition& stored = definition.stored;
    text += Dump({stored.column_id, stored.expression, definition.Types(), stored.reads,
                  stored.version.value_or(""), definition.problem != nullptr});
  }
  return text;
}

TermScope ScopeOf(const TableState& state) {
  return {state.schema(), state.zone(),
          state.key() && !state.awaits_schema() ? &state.key()->index() : nullptr};
}

void RequireDefinitionsSurvive(const TableState& state, const Fields& next) {
  const Schema schema(0, next);
  for (const Definition& definition : DefinitionsOf(state)) {
    const std::string& name = definition.column.name;
    // A retyped column is a new field with the old one's name.
    const bool goes = !schema.FindRoute(definition.column.id) && !schema.FindColumn(name);
    if (goes || definition.problem) continue;
    const auto require = [&](const Field& field) {
      const FieldRoute* route = schema.FindRoute(field.id);
      const bool may_change = field.type.is_nested() && !definition.column.type.is_nested();
      if (route != nullptr && (may_change || route->field->type == field.type)) return;
      throw SchemaMismatchError(
          Cat("The column '", field.name, "' cannot be dropped or given another type, because ",
              field.id == definition.column.id ? "it is derived"
                                               : Cat("'", name, "' is derived from it"),
              ". Nothing was changed. Have ", Call("derive"), " forget that definition first."));
    };
    require(definition.column);
    if (definition.is_function()) std::ranges::for_each(definition.inputs, require);
    if (definition.is_function()) continue;
    VisitTerms(*definition.term, [&](const Term& part) {
      if (part.kind != Term::Kind::kColumn) return;
      const Field* field = &part.column;
      for (const int child : part.children) field = &field->type.fields[child];
      require(*field);
    });
  }
}

}  // namespace intarsia
