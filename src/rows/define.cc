#include "rows/define.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "edit/columns.h"
#include "edit/row_age.h"
#include "iceberg/arrow_types.h"
#include "schema/alter.h"

namespace intarsia {
namespace {

void CheckGiven(const TableState& base, const std::vector<DerivedColumn>& columns) {
  if (base.awaits_schema())
    throw SchemaMismatchError("The table has no columns yet. Append rows first, which sets them.");
  std::set<std::string> names;
  for (const auto& [name, expression, function] : columns) {
    if (!names.insert(name).second)
      throw QueryError(Cat("The column '", name, "' is defined twice. Keep one definition."));
    if (expression && function)
      throw InputError(Cat("Give '", name, "' an expression or a function, not both."));
    if (function && (!function->compute || !function->type || function->reads.empty()))
      throw InputError(
          Cat("The function for '", name, "' needs code, a type and a column to read."));
    if ((expression || function) && RowKeyOf(base).empty()) {
      throw SchemaMismatchError(
          Cat("The column '", name, "' cannot be derived, because the table has no key. ",
              "Make it a time series with ", Call("upgrade", "index_column", "..."),
              ", or fill the column once with ", Call("backfill"), "."));
    }
  }
}

// With the types that their definitions give them.
arrow::FieldVector MissingColumns(const TableState& base,
                                  const std::vector<DerivedColumn>& columns) {
  std::map<std::string, Field> functions;
  NamedTexts texts;
  for (const auto& [name, expression, function] : columns) {
    if (base.schema().FindColumn(name) != nullptr) continue;
    if (expression) texts.emplace_back(name, *expression);
    if (function)
      functions[name] =
          FieldsFromArrow({arrow::field(name, function->type)}, base.metadata().format_version)[0];
  }
  TermScope scope = ScopeOf(base);
  scope.find_other = [&](const std::string& name) {
    return functions.contains(name) ? ColumnTermOf(functions.at(name)) : nullptr;
  };
  const Terms terms = ParseTogether(texts, scope, [&](size_t i, const TermPtr& term) {
    return ColumnTermOf({0, texts[i].first, false, term->type});
  });
  arrow::FieldVector fields;
  for (auto term = terms.begin(); const auto& [name, expression, function] : columns) {
    if (base.schema().FindColumn(name) != nullptr) continue;
    if (function) fields.push_back(arrow::field(name, function->type));
    if (!expression) continue;
    const Type& type = (*term++)->type;
    if (type.id == TypeId::kUnknown)
      throw QueryError(Cat("The expression for '", name, "' has no type. Give it one with CAST."));
    fields.push_back(arrow::field(name, UserType(type)));
  }
  return fields;
}

void CheckTakeover(const TableState& base, const Field& column, bool replace) {
  const auto refuse = [&](const Message& reason) {
    throw SchemaMismatchError(
        Cat("The column '", column.name, "' cannot be derived: ", reason, " Nothing was changed."));
  };
  const auto is_it = [&](int id) {
    const FieldRoute* route = base.schema().FindRoute(id);
    return route != nullptr && base.schema().fields()[route->column].id == column.id;
  };
  const Field* stamp = IngestTimeField(base);
  CheckAssignable(base, {column});
  if (stamp != nullptr && is_it(stamp->id))
    refuse("it holds the time of ingestion. Choose another name.");
  if (std::ranges::any_of(base.default_spec().fields, is_it, &PartitionField::source_id))
    refuse("the table is partitioned by it. Choose another name.");
  if (!replace)
    refuse(Cat("it exists, and its values would be lost. Choose another name, or pass ",
               Option("replace", "True"), "."));
}

StoredDefinition AsStored(const DerivedColumn& given, const TableState& target,
                          KeptFunctions& functions) {
  StoredDefinition stored{target.schema().Column(given.name).id};
  if (given.expression)
    stored.expression = ParseTerm(given.name, *given.expression, ScopeOf(target)).by_ids;
  if (!given.function) return stored;
  if (const auto clash =
          DescribeOtherType(target, arrow::field(given.name, given.function->type))) {
    throw SchemaMismatchError(
        Cat("The column ", *clash,
            ". Nothing was changed. Give the function that type, or drop the column first."));
  }
  stored.reads = IdsOf(ColumnsNamed(target.schema(), given.function->reads, "reads"));
  stored.version = given.function->version;
  functions[stored.column_id] = {*given.function, stored.reads, given.name};
  return stored;
}

}  // namespace

Redefinition Redefine(const TableStatePtr& base, const DeriveOptions& options) {
  if (!options.columns.empty()) CheckGiven(*base, options.columns);
  const StoredDefinitions before(*base);
  if (options.columns.size() > 2 * kMaxDefinitions)
    throw InputError(Cat("A table can have ", kMaxDefinitions, " derived columns. Define fewer."));
  Redefinition result{AddMissingColumns(*base, MissingColumns(*base, options.columns))};
  const TableStatePtr widened = result.updates.empty() ? base : base->With(result.updates);
  const int64_t generation = base->metadata().last_sequence_number + 1;

  StoredDefinitions next = before;
  std::set<int> given_ids;
  for (const DerivedColumn& given : options.columns) {
    const Field column = ColumnsNamed(widened->schema(), {given.name}, "derive")[0];
    StoredDefinition* old = next.Find(column.id);
    if (!given.expression && !given.function) {
      std::erase_if(next.columns,
                    [&](const StoredDefinition& one) { return one.column_id == column.id; });
      continue;
    }
    if (old == nullptr && base->schema().FindRoute(column.id) != nullptr)
      CheckTakeover(*base, column, options.replace);
    StoredDefinition stored = AsStored(given, *widened, result.functions);
    given_ids.insert(column.id);
    stored.since = generation;
    if (old == nullptr) {
      next.columns.push_back(std::move(stored));
    } else if (std::tie(old->expression, old->reads, old->version) !=
               std::tie(stored.expression, stored.reads, stored.version)) {
      *old = std::move(stored);
    }
  }
  if (next.columns.size() > kMaxDefinitions)
    throw InputError(Cat("A table can have ", kMaxDefinitions,
                         " derived columns. Nothing was changed. Define fewer, or forget some."));

  std::set<int> were_sound;
  for (const Definition& definition : DefinitionsOf(*base)) {
    if (!definition.problem) were_sound.insert(definition.column.id);
  }
  // Another engine may have widened an input, which changes what the same text means.
  for (const Definition& definition : Bound(next, *widened)) {
    const int id = definition.column.id;
    if (definition.problem && (given_ids.contains(id) || were_sound.contains(id)))
      std::rethrow_exception(definition.problem);
    StoredDefinition& stored = *next.Find(id);
    if (definition.problem || stored.types == definition.Types()) continue;
    stored.types = definition.Types();
    stored.since = generation;
  }
  if (next.columns != before.columns) next.Store(base->metadata(), result.updates);
  result.target = result.updates.empty() ? base : base->With(result.updates);
  result.definitions = DefinitionsOf(*result.target);
  return result;
}

}  // namespace intarsia
